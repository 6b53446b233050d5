import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import type { Logger } from 'pino';
import type { Clock } from '../clock/clock.js';
import { configuredUpstream } from '../config/settings/upstream.js';
import type { Settings } from '../config/table.js';
import type { UpstreamOptions } from '../service/client/client.js';
import type { ChangeLog } from './engine/hub-watch.js';

/** Where the service is, and how to log in to it. Spread it into the options of `connectUpstream`. */
export interface Link extends Pick<UpstreamOptions, 'url' | 'key' | 'secret' | 'rate' | 'env'> {
  readonly builtIn: boolean;
  /** The built-in hub's. */
  readonly changeLog?: ChangeLog;
  close(): Promise<void>;
}

/** The configured service, or else the built-in hub, opened on a loopback port of its own. */
export async function openLink(settings: Settings, parts: { clock: Clock; logger: Logger }): Promise<Link> {
  const configured = configuredUpstream(settings);
  if (configured) return { ...configured, builtIn: false, close: async () => undefined };

  const [{ default: express }, { openBuiltInHub }] = await Promise.all([
    import('express'),
    import('./built-in-hub.js'),
  ]);
  const hub = await openBuiltInHub({ ...parts, dataDir: settings['data-dir'], sample: settings.sample });
  const server = express().disable('x-powered-by').use(hub.router).listen(0, '127.0.0.1');
  // Its clients are in this process, and close what they no longer use.
  server.keepAliveTimeout = 0;
  await once(server, 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    key: hub.key,
    secret: hub.secret,
    rate: 0,
    // No proxy could reach it.
    env: {},
    builtIn: true,
    changeLog: hub.changeLog,
    async close(): Promise<void> {
      server.close().closeAllConnections();
      await hub.close();
    },
  };
}
