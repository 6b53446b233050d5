import { onTestFinished } from 'vitest';
import { addSource, listSources, pollSourceNow } from '../../src/operations/sources/sources.js';
import { lastDate } from '../../src/store/ledger/dates.js';
import { startSite } from '../support/site.js';
import { valuesScene } from '../values/rig.js';

export const hosts = (count, prefix = 'host') =>
  Array.from({ length: count }, (_, at) => `${prefix}-${at}.example.com`).sort();

export const json =
  (body, status = 200, headers = {}) =>
  (response) =>
    response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));

export function setVariable(name, value) {
  process.env[name] = value;
  onTestFinished(() => void delete process.env[name]);
}

/** A bridge with the view `all`, and someone else's web server. The source is called `feed`. */
export async function sourceScene(settings = {}) {
  const scene = await valuesScene(settings);
  const { bridge, partner } = scene;
  const { context } = bridge;
  const site = await startSite();
  const listed = async (collection, file = 'domain.txt') => {
    const { text } = await partner.call('GET', `/lists/${collection}/${file}`, {
      headers: { accept: '*/*' },
    });
    return text
      .split('\n')
      .filter((line) => line !== '' && !line.startsWith('#') && !line.endsWith('.invalid'))
      .sort();
  };
  async function follow() {
    await bridge.duties.index.run();
    await bridge.duties.suppression.run();
    await bridge.duties.views.run();
  }
  return {
    ...scene,
    site,
    context,
    listed,
    follow,
    add: (changes, name = 'feed') => addSource(context, name, changes),
    poll: (name = 'feed') => pollSourceNow(context, name),
    health: async () => (await listSources(context))[0].health,
    /** Moves with every write to the ledger. */
    ledgerDate: () => lastDate(bridge.store.read),
    /** The domains that are blocked, once the source's pollers, a view's, and both their lists agree on them. */
    async served() {
      await follow();
      const answers = [
        await scene.blocked('feed'),
        await scene.blocked('all'),
        await listed('feed'),
        await listed('all'),
      ];
      if (new Set(answers.map(String)).size > 1) throw new Error(`They disagree: ${JSON.stringify(answers)}`);
      return answers[0];
    },
  };
}
