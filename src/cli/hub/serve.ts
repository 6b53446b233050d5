import { once } from 'node:events';
import type { Command } from 'commander';
import { systemClock } from '../../clock/clock.js';
import { collectGarbageEarly } from '../../server/heap.js';
import { isLoopback } from '../../server/listener/host.js';
import { bridgeCommand, print, settingsOf } from '../command.js';

const GRACE_MS = 5000;
/** Off loopback, plain HTTP gets a warning where `serve` refuses, since scripts rely on it. It has no client certificates. */
const LISTENER = { 'allow-plain-http': true, 'tls-client-ca': undefined, 'tls-client-certificates': false };
const NO_TLS = { 'tls-cert': undefined, 'tls-key': undefined };

export function hubServeCommand(): Command {
  const command = bridgeCommand('serve', 'Serve the hub alone, without the bridge', [
    'host',
    'port',
    'log-level',
    'tls-cert',
    'tls-key',
    'allow-plain-http',
    'request-timeout',
  ]);
  return command.action(async () => {
    const settings = settingsOf(command);
    const { default: express } = await import('express');
    const { openHub } = await import('../../hub/hub.js');
    const { createLogger } = await import('../../server/logger.js');
    const { listen } = await import('../../server/listener/listen.js');
    collectGarbageEarly();
    const logger = createLogger(settings['log-level']);
    const hub = openHub({ dataDir: settings['data-dir'], clock: systemClock, logger });
    try {
      const app = express().disable('x-powered-by').use(hub.router);
      app.get('/healthz', (_, response) => response.json({ status: 'ok' }));
      // The hub may share the bridge's file or variables, and the bridge's certificate is not meant for it.
      const isSecure =
        command.getOptionValue('tlsCert') !== undefined || command.getOptionValue('tlsKey') !== undefined;
      const listener = await listen(app, { ...settings, ...LISTENER, ...(!isSecure && NO_TLS) }, logger);
      if (
        !isSecure &&
        (settings['tls-cert'] || (!isLoopback(listener.bound.address) && !settings['allow-plain-http']))
      )
        logger.warn('The hub speaks plain HTTP. For TLS, give --tls-cert and --tls-key as flags');
      const { address, family, port } = listener.bound;
      const url = `${isSecure ? 'https' : 'http'}://${family === 'IPv6' ? `[${address}]` : address}:${port}`;
      print(
        command,
        { url },
        `The hub is listening on ${url}. Its API is described at ${url}/api/openapi.json`,
      );
      await Promise.race([once(process, 'SIGINT'), once(process, 'SIGTERM')]);
      await listener.close(GRACE_MS);
    } finally {
      await hub.close();
    }
  });
}
