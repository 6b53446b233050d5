import { randomUUID } from 'node:crypto';
import { onTestFinished } from 'vitest';
import { consoleScene } from '../console/rig.js';
import { marked } from './objects.js';

/** Two enclaves and the view `all` over HTTP, with a writer and a reader at each end of the TLP scale. */
export async function startCommunity(settings = {}) {
  const rig = await consoleScene({ settings: { views: { all: { from: '*' } }, ...settings } });
  onTestFinished(rig.close);
  await rig.run(1);
  const { bridge, alpha } = rig;
  const [owner, green] = [await bridge.account(), await bridge.account(undefined, { maxTlp: 'green' })];
  const live = async (client, collection = alpha) =>
    (await client.objects(collection, { 'match[version]': 'all' })).filter(({ revoked }) => !revoked);
  return {
    ...rig,
    owner,
    green,
    live,
    /** Whether any version that is not a revocation shows this text to the client. */
    reads: async (client, text, collection = alpha) =>
      JSON.stringify(await live(client, collection)).includes(text),
    stored: async ({ id }, collection = alpha) => (await owner.objects(collection, { 'match[id]': id }))[0],
    remove: async (client, { id }) =>
      (await client.call('DELETE', `/intel/collections/${alpha}/objects/${id}/`)).status,
    /** The tags of each upstream report that holds this value. */
    async tagsOf(value, enclave = alpha) {
      await rig.run(1);
      await rig.hub.settled();
      const reports = await rig.analyst.reports(enclave);
      return reports.filter(({ reportBody }) => reportBody.includes(value)).map(({ tags }) => tags.sort());
    },
  };
}

export function definition(fields, id = `marking-definition--${randomUUID()}`) {
  return {
    type: 'marking-definition',
    spec_version: '2.1',
    id,
    created: '2025-01-01T00:00:00.000Z',
    ...fields,
  };
}

export const statement = (text, id?) =>
  definition({ definition_type: 'statement', definition: { statement: text } }, id);

/** Marked with a TLP level, and with these definitions or ids too. */
export const under = (level, ...markings) => ({
  object_marking_refs: [
    ...(level ? marked(level).object_marking_refs : []),
    ...markings.map((it) => it.id ?? it),
  ],
});
