import { lookup } from 'node:dns/promises';
import type { Settings } from '../../config/table.js';
import { bareHost } from '../listener/host.js';
import { refusePlainHttpOn } from '../listener/listen.js';
import { expiryOf, loadTls, WARN_BEFORE_EXPIRY_MS } from '../listener/tls.js';
import type { Diagnosis } from './diagnosis.js';

/** Throws what `serve` would. The port is not tried, since a running bridge holds it. */
export async function checkListener(settings: Settings, now: number): Promise<Diagnosis> {
  const check = 'listener';
  const where = `${settings.host} port ${settings.port}`;
  const tls = await loadTls(settings);
  const { address } = await lookup(bareHost(settings.host));
  if (!tls) {
    refusePlainHttpOn(address, settings);
    return { check, result: 'ok', detail: `plain HTTP on ${where}` };
  }
  const expiry = expiryOf(tls);
  const detail = `TLS on ${where}, with a certificate that ends at ${new Date(expiry).toISOString()}`;
  if (expiry - now > WARN_BEFORE_EXPIRY_MS) return { check, result: 'ok', detail };
  const remedy = 'Renew it. A running bridge reads the new files within seconds.';
  return { check, result: expiry > now ? 'warning' : 'failure', detail, remedy };
}
