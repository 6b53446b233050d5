import { hash } from 'node:crypto';
import { expect, test } from 'vitest';
import { DAY } from '../../src/clock/duration.js';
import { setCollection } from '../../src/operations/collections.js';
import { restore } from '../../src/operations/withdraw.js';
import { domains, indicator, marked, report, revise } from '../push/objects.js';
import { address } from '../values/rig.js';
import { listsScene, url } from './rig.js';

/** A MISP that follows the feed: it fetches only what is strictly newer, deletes nothing that is absent, and keeps old tags. */
function follower(scene, collection) {
  const events = new Map();
  const withTags = (old, { Tag, ...fields }) => {
    const tags = new Set(old?.tags);
    for (const { name, deleted } of Tag) tags[deleted ? 'delete' : 'add'](name);
    return { ...fields, tags };
  };
  const live = () =>
    [...events.values()].flatMap(({ attributes }) =>
      [...attributes.values()].filter(({ deleted }) => !deleted),
    );
  return {
    events,
    live,
    /** Resolves to the values that it would block. */
    async pull() {
      const get = async (file) => (await scene.fetch(`/misp/${collection}/${file}`)).body;
      for (const [uuid, { timestamp }] of Object.entries(await get('manifest.json'))) {
        const old = events.get(uuid);
        if (old && timestamp <= old.timestamp) continue;
        const { Event } = await get(`${uuid}.json`);
        expect([Event.uuid, Event.timestamp, Event.published]).toEqual([uuid, timestamp, true]);
        const attributes = old?.attributes ?? new Map();
        for (const each of Event.Attribute)
          if (each.timestamp > (attributes.get(each.uuid)?.timestamp ?? 0))
            attributes.set(each.uuid, withTags(attributes.get(each.uuid), each));
        events.set(uuid, { ...withTags(old, Event), attributes });
      }
      return live()
        .map(({ value }) => value)
        .sort();
    },
  };
}

test('reports are events, other indicators have events too, and every change within one second reaches MISP', async () => {
  const scene = await listsScene();
  const misp = follower(scene, 'local');
  const [a, b, loose] = [
    address('203.0.113.1', { confidence: 85, ...marked('green') }),
    indicator('evil.example', marked('green')),
    url('http://evil.example/a'),
  ];
  const container = report([a, b], { description: 'Seen in mail', labels: ['phishing'], ...marked('green') });
  await scene.partner.post('local', [a, b, loose, container, address('8.8.8.8')]);
  expect(await misp.pull()).toEqual(['203.0.113.1', 'evil.example', 'http://evil.example/a']);
  const event = () => [...misp.events.values()].find(({ EventReport }) => EventReport);
  const attribute = () => misp.live().find(({ type }) => type === 'ip-dst');
  expect(event()).toMatchObject({
    info: 'Phishing wave',
    tags: new Set(['tlp:green', 'phishing']),
    EventReport: [{ content: 'Seen in mail' }],
  });
  expect(attribute()).toMatchObject({
    to_ids: true,
    tags: new Set(['tlp:green', 'misp:confidence-level="usually-confident"']),
  });
  expect((await scene.fetch('/misp/local/hashes.csv')).text).toContain(
    `${hash('md5', 'evil.example')},${event().uuid}\n`,
  );

  const { uuid } = attribute();
  await scene.partner.post('local', [revise(a, { confidence: 30, ...marked('amber') })]);
  await misp.pull();
  expect(attribute()).toMatchObject({
    uuid,
    tags: new Set(['tlp:amber', 'misp:confidence-level="rarely-confident"']),
  });
  expect(event().tags).toEqual(new Set(['tlp:amber', 'phishing']));

  await scene.bridge.withdraw('evil.example');
  await scene.partner.call('DELETE', `/intel/collections/local/objects/${loose.id}/`);
  expect(await misp.pull()).toEqual(['203.0.113.1']);
  await restore(scene.bridge.context, { text: 'evil.example' });
  await scene.settle();
  expect(await misp.pull()).toEqual(['203.0.113.1', 'evil.example']);

  await scene.partner.post('local', [revise(container, { revoked: true })]);
  expect(await misp.pull()).toEqual(['203.0.113.1', 'evil.example']);
  expect(event()).toMatchObject({ info: 'Withdrawn', EventReport: [{ deleted: true }] });
  scene.clock.advance(400 * DAY);
  expect(await misp.pull()).toEqual([]);
});

test('an event that outgrows its bound is split, and a later change touches one event', async () => {
  const scene = await listsScene();
  const misp = follower(scene, 'local');
  const names = domains(2100);
  await scene.partner.post(
    'local',
    names.slice(0, 1900).map((name) => indicator(name)),
  );
  await misp.pull();
  await scene.partner.post(
    'local',
    names.slice(1900).map((name) => indicator(name)),
  );
  expect(await misp.pull()).toEqual(names.toSorted());
  const before = new Map(misp.events);
  await scene.bridge.withdraw(names[0]);
  expect(await misp.pull()).toHaveLength(2099);
  expect([
    misp.events.size,
    [...misp.events].filter(([uuid, event]) => before.get(uuid) !== event).length,
  ]).toEqual([17, 1]);
});

test("an unmarked report's event follows the collection's default marking", async () => {
  const scene = await listsScene();
  const misp = follower(scene, 'local');
  const member = indicator('evil.example', marked('green'));
  await scene.partner.post('local', [member, report([member])]);
  await misp.pull();
  await setCollection(scene.bridge.context, 'local', { 'default-tlp': 'red' });
  await misp.pull();
  expect([...misp.events.values()].map(({ tags }) => [...tags])).toEqual([['tlp:red']]);
});
