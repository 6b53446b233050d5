import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import type { Command } from 'commander';
import { SECOND } from '../clock/duration.js';
import { localHost } from '../server/listener/host.js';
import { bridgeCommand, print, settingsOf } from './command.js';
import { EXIT } from './exit.js';

const PATIENCE_MS = 5 * SECOND;

export function healthCommand(): Command {
  const description = 'Ask the server with these settings for /healthz, as a container health check';
  const command = bridgeCommand('health', description, ['host', 'port', 'tls-cert']);
  return command.addHelpText('after', '\nExits 1 unless it answers 200.').action(async () => {
    const { host, port, 'tls-cert': certificate } = settingsOf(command);
    const { get } = await (certificate ? import('node:https') : import('node:http'));
    const request = get({
      host: localHost(host),
      port,
      path: '/healthz',
      agent: false,
      signal: AbortSignal.timeout(PATIENCE_MS),
      // The certificate is for the public name, and nothing secret is sent.
      rejectUnauthorized: false,
    });
    const reason = await once(request, 'response').then(
      ([response]: IncomingMessage[]) =>
        response?.resume().statusCode === 200 ? undefined : `it answered ${response?.statusCode}`,
      (error: NodeJS.ErrnoException) =>
        error.name === 'AbortError' ? 'it did not answer' : error.message || `${error.code}`,
    );
    print(
      command,
      { healthy: reason === undefined, reason },
      reason ? `Not healthy: ${reason}.` : 'Healthy.',
    );
    if (reason) process.exitCode = EXIT.failed;
  });
}
