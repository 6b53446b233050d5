import { MINUTE } from '../../src/clock/duration.js';
import { addCollection } from '../../src/operations/collections.js';
import { blockedBy } from '../model/exchange-world.js';
import { withPattern } from '../push/objects.js';
import { runCli } from '../support/cli.js';
import { manualClock } from '../support/clock.js';
import { startScene } from '../support/scene.js';

export const address = (value, fields = {}) => withPattern(`[ipv4-addr:value = '${value}']`, fields);

/** The enclave Alpha, the local collection `local`, the view `all` over both, and a partner who may write everywhere. */
export async function valuesScene(settings = {}) {
  // Commands read the system's clock.
  const clock = manualClock(Date.now());
  const scene = await startScene({
    clock,
    settings: { backfill: '1d', views: { all: { from: '*' } }, ...settings },
  });
  const { bridge, hub } = scene;
  await addCollection(bridge.context, 'local', {});
  await bridge.sync();
  const partner = await bridge.account();
  return {
    ...scene,
    partner,
    submit: (body, fields = {}) => scene.analyst.submit(scene.ids[0], { body, ...fields }),
    async settle() {
      for (let round = 0; round < 2; round++) {
        clock.advance(6 * MINUTE);
        await bridge.sync();
        await hub.settled();
      }
    },
    run: (...args) => runCli(args, { env: bridge.env }),
    /** The patterns and values of what is served and not revoked. */
    live: async (collection) =>
      (await partner.objects(collection)).flatMap(({ revoked, pattern, value }) =>
        revoked ? [] : (pattern ?? value ?? []),
      ),
    /** The indicators that are served and not revoked. */
    indicators: async (collection) =>
      (await partner.objects(collection, { 'match[type]': 'indicator' })).filter(({ revoked }) => !revoked),
    /** The values that a firewall would block now, sorted. */
    async blocked(collection) {
      const objects = new Map((await partner.objects(collection)).map((object) => [object.id, object]));
      return [...blockedBy(objects, clock.now()).alone].sort();
    },
    feedback: (client, value, verdict, comment?) =>
      client.call('POST', '/values/feedback', {
        body: { value, verdict, comment },
        headers: { 'content-type': 'application/json', accept: '*/*' },
      }),
    async lookUp(values, client = partner) {
      const { status, body } = await client.call('POST', '/values/lookup', {
        body: { values },
        headers: { 'content-type': 'application/json', accept: '*/*' },
      });
      if (status !== 200) throw new Error(`The look-up gave ${status}: ${body.description}`);
      return body.results;
    },
  };
}
