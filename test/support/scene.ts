import { onTestFinished } from 'vitest';
import { startBridge } from './bridge.js';
import { manualClock } from './clock.js';
import { startFaultProxy } from './fault-proxy.js';
import { startHub } from './hub.js';
import { makeFolder } from './scratch.js';

/**
 * A hub with some enclaves, an analyst who works in them, and a bridge behind the fault proxy, on a clock that the
 * test moves. Each folder's rig adds its own helpers to this.
 *
 * An enclave is a name, or `{ name, type }`. `rights` are the bridge's in them. What is left goes to `startBridge`.
 * It lasts until the running test ends, unless `onEnd` is told otherwise.
 */
export async function startScene({
  enclaves = ['Alpha'],
  rights = 'read,create,update',
  variant = {},
  clock = manualClock(),
  serviceClock = clock,
  settings = {},
  onEnd = onTestFinished,
  ...options
} = {}) {
  const hub = await startHub({ clock: serviceClock });
  const proxy = await startFaultProxy(hub.url, { clock: serviceClock, variant });
  const folder = makeFolder();
  const ids = enclaves.map((each) =>
    typeof each === 'string' ? hub.addEnclave(each) : hub.addEnclave(each.name, each),
  );
  const bridgeUser = hub.addUser(Object.fromEntries(ids.map((id) => [id, rights])));

  const scene = {
    clock,
    hub,
    proxy,
    folder: folder.path,
    ids,
    analyst: hub.addUser(ids),
    bridgeUser,
    settings: { 'data-dir': `${folder.path}/data`, ...settings },
    bridge: undefined,
    /** Starts the bridge, or starts it again, with these of its settings and options changed. */
    async start(changes = {}, others = {}) {
      await scene.stop();
      Object.assign(scene.settings, changes);
      const upstream = { ...bridgeUser, url: proxy.url };
      scene.bridge = await startBridge({ ...options, ...others, upstream, clock, settings: scene.settings });
    },
    async stop() {
      await scene.bridge?.close();
      scene.bridge = undefined;
    },
    async close() {
      await scene.stop();
      await proxy.close();
      await hub.close();
      folder.remove();
    },
  };
  onEnd(scene.close);
  await scene.start();
  return scene;
}
