import { X509Certificate } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { createSecureContext } from 'node:tls';
import { decodeText } from '../formats/text.js';
import type { Environment } from '../http/proxy.js';
import type { SourceSettings } from './source.js';
import { PLACEHOLDER, SourceError } from './source.js';

export interface Credentials {
  readonly secret: string | undefined;
  readonly headers: Readonly<Record<string, string>>;
  readonly tls: { readonly cert?: Buffer; readonly key?: Buffer; readonly ca?: Buffer };
}

/** Read anew for each poll, so the database holds only their names, and a renewed one needs no restart. */
export async function loadCredentials(settings: SourceSettings, env: Environment): Promise<Credentials> {
  const { clientCert, clientKey = clientCert, ca } = settings;
  const secret = await secretOf(settings, env);
  const tls = {
    ...(clientCert && clientKey && { cert: await read(clientCert), key: await read(clientKey) }),
    ...(ca && { ca: await read(ca) }),
  };
  try {
    // Node takes any text for a CA, and then trusts nobody.
    if (tls.ca) new X509Certificate(tls.ca);
    if (tls.cert) createSecureContext(tls);
  } catch (error) {
    throw new SourceError(
      `--ca, --client-cert and --client-key take PEM files with no passphrase: ${(error as Error).message}`,
    );
  }
  return { secret, tls, headers: secret === undefined ? {} : headersOf(settings, secret) };
}

async function secretOf(
  { secretEnv, secretFile }: SourceSettings,
  env: Environment,
): Promise<string | undefined> {
  if (!secretEnv && !secretFile) return undefined;
  const secret = (secretFile ? decodeText(await read(secretFile)) : env[secretEnv ?? ''])?.trim();
  if (!secret)
    throw new SourceError(
      secretFile
        ? `${secretFile} is empty.`
        : `The variable ${secretEnv} is not set for the process that polls.`,
    );
  if (/\p{Cc}/u.test(secret))
    throw new SourceError(`${secretFile ?? secretEnv} must hold the secret alone, on one line.`);
  return secret;
}

function headersOf({ user, header, url }: SourceSettings, secret: string): Record<string, string> {
  const basic = (pair: string): Record<string, string> => ({
    authorization: `Basic ${Buffer.from(pair).toString('base64')}`,
  });
  if (header) return { [header.toLowerCase()]: secret };
  if (user) return basic(user === PLACEHOLDER ? `${secret}:` : `${user}:${secret}`);
  if (url.includes(PLACEHOLDER)) return {};
  // A bearer token has no colon (RFC 6750), so this is a name and a password.
  return secret.includes(':') ? basic(secret) : { authorization: `Bearer ${secret}` };
}

function read(file: string): Promise<Buffer> {
  return readFile(file).catch((error: NodeJS.ErrnoException) => {
    throw new SourceError(`Cannot read ${file} (${error.code}).`);
  });
}
