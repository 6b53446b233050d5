import { createHash } from 'node:crypto';
import { indicator } from '../push/objects.js';
import { json } from './rig.js';

// Mock peers. Each has `settings` for the source, `offer(domains)` to say what it lists, and the `paths` of its content.

export function filePeer(site, format, write) {
  return {
    settings: { url: `${site.url}/feed`, format },
    paths: ['/feed'],
    offer(domains) {
      site.pages['/feed'] = write(domains);
    },
  };
}

export const uuidOf = (name) =>
  createHash('md5')
    .update(name)
    .digest('hex')
    .replace(/(.{8})(.{4}).(.{3}).(.{3})/, '$1-$2-4$3-8$4-');

export function mispPeer(site) {
  const manifest = {};
  let timestamp = 1_700_000_000;
  function put(name, fields) {
    const uuid = uuidOf(name);
    manifest[uuid] = { timestamp: ++timestamp };
    const Event = { uuid, info: name, date: '2026-01-02', timestamp: String(timestamp), ...fields };
    site.pages[`/misp/${uuid}.json`] = JSON.stringify({ Event });
    site.pages['/misp/manifest.json'] = JSON.stringify(manifest);
    return uuid;
  }
  return {
    settings: { url: `${site.url}/misp`, format: 'misp', mode: 'snapshot' },
    paths: ['/misp/manifest.json'],
    put,
    manifest,
    offer: (domains) =>
      put('Event', { Attribute: domains.map((value) => ({ type: 'domain', value, to_ids: true })) }),
  };
}

/** A TAXII server. `quirks` are those met in the field. */
export function taxiiPeer(site, quirks = {}) {
  const {
    version = '2.1',
    most = 7,
    tie = 1,
    paging = 'next',
    header = (date) => date.toISOString(),
  } = quirks;
  const base = '/root/collections/x-odd--200/';
  const type =
    version === '2.1'
      ? 'application/taxii+json;version=2.1'
      : 'application/vnd.oasis.taxii+json; version=2.0';
  let [rows, added, cursors] = [[], 0, 0];
  const resource =
    (body) =>
    (response, { headers }) =>
      json(body, headers.accept.includes(version) ? 200 : 406, { 'content-type': type })(response);
  const collection = { id: 'x-odd--200', title: 'Phishing', can_read: true };
  site.pages['/taxii/'] = resource({
    title: 'Mock',
    api_roots: ['/closed/', 'https://internal.example/root'],
  });
  site.pages['/root/collections/'] = resource({ collections: [{ id: 1, title: 'Other' }, collection] });
  site.pages[base] = resource(collection);

  const page =
    (show) =>
    (response, { query, headers }) => {
      const after = quirks.ignoresDate ? Number.NaN : Date.parse(query.get('added_after'));
      const ids = query.get('match[id]')?.split(',');
      const all = rows.filter(
        ({ date, object }) =>
          !(quirks.inclusive ? date < after : date <= after) && (ids?.includes(object.id) ?? true),
      );
      if (quirks.unordered) all.reverse();
      const range = new RegExp(`^${quirks.range ?? 'items='}(\\d+)-(\\d+)$`).exec(headers.range ?? '');
      const asked = range ? range[2] - range[1] + 1 : Number(query.get('limit') ?? most);
      if (asked > (quirks.refusesOver ?? asked)) return json({}, quirks.refusal ?? 413)(response);
      if (query.has('next') && quirks.expires?.(++cursors)) return json({ title: 'Stale' }, 400)(response);
      const start = Number(range?.[1] ?? (paging === 'stuck' ? 0 : atob(query.get('next') ?? '').slice(3)));
      const some = all.slice(start, start + Math.min(asked, most));
      const objects = some.map(show);
      const last = some.length > 0 && header(new Date(Math.max(...some.map(({ date }) => date))));
      const dates = last ? { 'x-taxii-date-added-last': last } : {};
      if (version === '2.0') {
        if (start > 0 && some.length === 0) return json({}, 416)(response);
        const total = {
          'content-range': `items ${start}-${start + some.length - 1}/${quirks.total ?? all.length}`,
        };
        return json({ type: 'bundle', objects }, 206, { ...dates, ...(quirks.total !== false && total) })(
          response,
        );
      }
      const next = paging === 'date' ? undefined : btoa(`>>>${start + some.length}`);
      return json(
        some.length > 0 ? { more: start + some.length < all.length, next, objects } : {},
        200,
        dates,
      )(response);
    };
  site.pages[`${base}objects/`] = page(({ object }) => object);
  if (!quirks.noManifest)
    site.pages[`${base}manifest/`] = page(({ object: { id, modified }, date }) => ({
      id,
      date_added: new Date(date).toISOString(),
      ...(version === '2.1' ? { version: modified } : { versions: [modified] }),
    }));

  function put(object, date = Date.UTC(2026, 0, 1) + Math.floor(added++ / tie) * 1000) {
    rows = [...rows.filter((row) => row.object.id !== object.id), { object, date }];
    return object;
  }
  const made = new Map();
  return {
    settings: { url: site.url + base.slice(0, -1), format: 'taxii', mode: 'snapshot' },
    paths: [`${base}objects/`, `${base}manifest/`],
    put,
    offer(domains) {
      rows = rows.filter(({ object }) => domains.includes(object.name));
      for (const name of domains.filter((each) => !rows.some(({ object }) => object.name === each))) {
        const old = { spec_version: undefined, pattern_type: undefined, labels: ['malicious-activity'] };
        made.set(name, made.get(name) ?? indicator(name, { name, ...(version === '2.0' && old) }));
        put(made.get(name));
      }
    },
  };
}
