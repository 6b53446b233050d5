import { constants, createPrivateKey, X509Certificate } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import type { Server } from 'node:https';
import { createSecureContext, type SecureContextOptions } from 'node:tls';
import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import { DAY, SECOND } from '../../clock/duration.js';
import type { ValuesOf } from '../../config/setting.js';
import type { transportSettings } from '../../config/settings/transport.js';
import { UserError } from '../../errors/user-error.js';
import { pemText } from './pem.js';

type TlsSettings = ValuesOf<typeof transportSettings>;
type Context = SecureContextOptions & { cert: string; key: string };

const CHECK_EVERY_MS = 5 * SECOND;
export const WARN_BEFORE_EXPIRY_MS = 14 * DAY;

const POLICY: SecureContextOptions = {
  minVersion: 'TLSv1.2',
  // For TLS 1.2, only what RFC 7540 Appendix A leaves (TAXII 2.1, 8.2.2). Node never accepts 0-RTT data.
  ciphers: 'ECDHE+AESGCM:ECDHE+CHACHA20',
  honorCipherOrder: true,
  // A connection's client certificate is read once, so it must not change.
  secureOptions: constants.SSL_OP_NO_RENEGOTIATION,
};

/** The context that the settings describe, checked; undefined for plain HTTP. */
export async function loadTls(settings: TlsSettings): Promise<Context | undefined> {
  const { 'tls-cert': certFile, 'tls-key': keyFile, 'tls-client-ca': caFile } = settings;
  if (!certFile && !keyFile && !asksForCertificates(settings)) return undefined;
  if (!certFile || !keyFile) throw new UserError('TLS needs both --tls-cert and --tls-key.', 'invalid');

  const context: Context = {
    ...POLICY,
    cert: await readPem('--tls-cert', certFile, 'CERTIFICATE'),
    key: await readPem('--tls-key', keyFile, 'PRIVATE KEY'),
    // Left unset, every public authority could vouch for a client's name.
    ca: caFile ? [await readPem('--tls-client-ca', caFile, 'CERTIFICATE')] : [],
    passphrase: settings['tls-key-passphrase'] ?? '',
  };
  const problem = problemWith(context);
  if (problem) throw new UserError(`The TLS files cannot be used: ${problem}.`, 'invalid');
  return context;
}

function problemWith(context: Context): string | undefined {
  const { cert, key, passphrase } = context;
  try {
    // OpenSSL would take a key of another kind than the certificate's, and then fail every handshake.
    if (!new X509Certificate(cert).checkPrivateKey(createPrivateKey({ key, passphrase }))) {
      return '--tls-key is not the key of the first certificate in --tls-cert';
    }
    createSecureContext(context);
    return undefined;
  } catch (error) {
    const { message } = error as Error;
    return key.includes('ENCRYPTED')
      ? `--tls-key is encrypted, and BRIDGE_TLS_KEY_PASSPHRASE is unset or wrong (${message})`
      : message;
  }
}

export function asksForCertificates(settings: TlsSettings): boolean {
  return settings['tls-client-certificates'] || settings['tls-client-ca'] !== undefined;
}

/**
 * Takes up renewed files, within seconds or at SIGHUP, until the returned function is called. Contents are
 * compared, since a watch would miss a swapped symbolic link. Files that cannot be used change nothing.
 */
export function keepTlsCurrent(
  server: Server,
  first: Context,
  settings: TlsSettings,
  logger: Logger,
): () => void {
  let current = first;
  let lastProblem: string | undefined;

  async function reload(): Promise<void> {
    try {
      const context = await loadTls(settings);
      lastProblem = undefined;
      if (!context || isDeepStrictEqual(context, current)) return;
      server.setSecureContext(context);
      // Clients that an old authority vouched for must be judged again.
      if (!isDeepStrictEqual(context.ca, current.ca)) server.closeAllConnections();
      current = context;
      logger.info({ validTo: new Date(expiryOf(current)).toISOString() }, 'The TLS files were read again');
    } catch (error) {
      const problem = (error as Error).message;
      if (problem !== lastProblem) logger.error({ problem }, 'The old TLS certificate stays in use');
      lastProblem = problem;
    }
  }

  function warnOfExpiry(): void {
    const expiry = expiryOf(current);
    if (expiry - Date.now() > WARN_BEFORE_EXPIRY_MS) return;
    const message = `The TLS certificate ${expiry < Date.now() ? 'has expired' : 'expires soon'}`;
    logger.warn({ validTo: new Date(expiry).toISOString() }, message);
  }

  warnOfExpiry();
  const timers = [setInterval(reload, CHECK_EVERY_MS).unref(), setInterval(warnOfExpiry, DAY).unref()];
  process.on('SIGHUP', reload);
  return () => {
    timers.forEach(clearInterval);
    process.off('SIGHUP', reload);
  };
}

export function expiryOf({ cert }: Context): number {
  return Date.parse(new X509Certificate(cert).validTo);
}

async function readPem(flag: string, file: string, label: string): Promise<string> {
  const pem = await readFile(file).then(pemText, (error: Error) => {
    throw new UserError(`Cannot read ${flag}: ${error.message}`, 'invalid');
  });
  const count = (boundary: string): number => pem.split(`-----${boundary} `).length;
  if (pem.includes(`${label}-----`) && count('BEGIN') === count('END')) return pem;
  throw new UserError(`${flag}: ${file} holds no whole ${label.toLowerCase()} in PEM form.`, 'invalid');
}
