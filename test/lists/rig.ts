import { onTestFinished } from 'vitest';
import { withPattern } from '../push/objects.js';
import { startBridge, taxiiClient } from '../support/bridge.js';
import { valuesScene } from '../values/rig.js';

export const url = (value, fields = {}) => withPattern(`[url:value = '${value}']`, fields);

/** `valuesScene`, with a way to fetch lists and feeds as its partner or another client. */
export async function listsScene(settings = {}) {
  const scene = await valuesScene(settings);
  const fetch = (path, { client = scene.partner, method = 'GET', headers = {} } = {}) =>
    client.call(method, path, { headers: { accept: '*/*', ...headers } });
  return {
    ...scene,
    fetch,
    async lines(path, client = undefined) {
      const { status, text } = await fetch(`/lists/${path}`, { client });
      if (status !== 200) throw new Error(`${path} gave ${status}: ${text}`);
      return text.split('\n').slice(0, -1);
    },
    /** Another server on the same database, with nothing in its memory. */
    async replica() {
      const other = await startBridge({ settings: scene.settings, clock: scene.clock });
      onTestFinished(other.close);
      return taxiiClient(other.url, scene.partner);
    },
  };
}
