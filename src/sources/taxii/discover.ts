import { z } from 'zod';
import { quote } from '../../formats/feeds/table.js';
import { clip } from '../../formats/words.js';
import { isJsonObject, stringsOf } from '../../stix/object.js';
import type { SourceClient } from '../client.js';
import { jsonOfReply } from '../client.js';
import { SourceError } from '../source.js';
import type { TaxiiVersion } from './pages.js';
import { ACCEPT } from './pages.js';

const MOST_ROOTS = 50;

const collectionResource = z.object({
  id: z.union([z.string(), z.number()]).transform(String),
  title: z.string().catch(''),
  alias: z.string().optional().catch(undefined),
  can_read: z.boolean().catch(true),
});
type Resource = z.infer<typeof collectionResource>;

export const remoteCollection = z.object({
  version: z.enum(['2.1', '2.0']),
  /** Relative to the source's URL, which may hold its secret. */
  path: z.string(),
  id: z.string(),
  title: z.string(),
});
export type RemoteCollection = z.infer<typeof remoteCollection>;

/** The source's URL as a folder. Some servers answer `{}` without the closing slash. */
export function baseOf({ url }: SourceClient): URL {
  const base = new URL(url);
  base.pathname = `${url.pathname.replace(/(\/collections\/[^/]+)\/(?:objects|manifest)\/?$/, '$1').replace(/\/$/, '')}/`;
  return base;
}

export const urlAt = (base: URL, path: string): URL => new URL(path + base.search, base);

/** The collection at a URL, or the one with this title, alias or id under a discovery URL or an API root. */
export async function discover(client: SourceClient, wanted: string | undefined): Promise<RemoteCollection> {
  const base = baseOf(client);
  const { version, resource } = await negotiate(client, base);
  const own = collectionResource.safeParse(resource).data;
  if (own) return readable(own, { version, path: './' });

  const get = async (path: string): Promise<unknown> =>
    jsonOfReply(await client.get(urlAt(base, path), { accept: ACCEPT[version].taxii }));
  // A root keeps only its path: credentials must not follow it to another host, and proxies often misstate it.
  const roots = stringsOf(resource.api_roots ?? [resource.default]).filter((root) =>
    URL.canParse(root, base.href),
  );
  const folders = roots.map(
    (root) => `${new URL(root, base).pathname.replace(/^\/+/, '/').replace(/\/$/, '')}/collections/`,
  );
  if (folders.length === 0) folders.push(base.pathname.endsWith('/collections/') ? './' : './collections/');
  const found: (Resource & { path: string })[] = [];
  let failure: unknown;
  for (const folder of new Set(folders.slice(0, MOST_ROOTS))) {
    const listing = await get(folder).catch((error: unknown) => {
      failure ??= error;
    });
    for (const each of isJsonObject(listing) && Array.isArray(listing.collections)
      ? listing.collections
      : []) {
      const { data } = collectionResource.safeParse(each);
      if (data) found.push({ ...data, path: `${folder}${encodeURIComponent(data.id)}/` });
    }
  }
  if (found.length === 0)
    throw failure ?? new SourceError('The server shows no collections to these credentials.');
  const name = wanted?.trim().toLowerCase();
  const matches = found.filter(
    ({ id, title, alias }) =>
      name === undefined || [id, title.trim(), alias].some((each) => each?.toLowerCase() === name),
  );
  const [match] = matches;
  if (match && matches.length === 1) return readable(match, { version, path: match.path });
  const list = (all: typeof found, show: (each: (typeof found)[number]) => string): string =>
    all.slice(0, 30).map(show).join(', ');
  if (name !== undefined && match)
    throw new SourceError(
      `Several collections are called ${quote(name)}. Give the URL of one: ${list(matches, ({ path }) => clip(path, 200))}`,
    );
  throw new SourceError(
    `${wanted === undefined ? 'Choose a collection with --collection.' : `No collection is called ${quote(wanted)}.`} There are: ${list(found, ({ title }) => quote(title))}.`,
  );
}

function readable(
  { id, title, can_read }: Resource,
  place: Pick<RemoteCollection, 'version' | 'path'>,
): RemoteCollection {
  if (!can_read) throw new SourceError(`These credentials may not read the collection ${quote(title)}.`);
  return { ...place, id, title };
}

async function negotiate(
  client: SourceClient,
  url: URL,
): Promise<{ version: TaxiiVersion; resource: Record<string, unknown> }> {
  const reply = await client.get(url, { accept: ACCEPT['2.1'].taxii }).catch((error: unknown) => {
    if (error instanceof SourceError && [400, 406, 415].includes(error.status ?? 0)) return undefined;
    throw error;
  });
  const resource = jsonOfReply(reply ?? (await client.get(url, { accept: ACCEPT['2.0'].taxii })));
  if (!isJsonObject(resource)) throw new SourceError('The reply is no TAXII resource.');
  return { version: !reply || reply.header('content-type')?.includes('vnd.oasis') ? '2.0' : '2.1', resource };
}
