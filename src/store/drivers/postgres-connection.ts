import pg from 'pg';
import { isUnavailable } from '../unavailable.js';

/** How long a replica may say nothing before it loses its locks to the others. */
export const SILENCE_MS = 30_000;

const SSL_MODES = ['disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full', 'no-verify'];
const SSL_FILES = ['sslrootcert', 'sslcert', 'sslkey'];
const WRONG_PASSWORD = '28P01';

export interface Connected {
  readonly client: pg.Client;
  /** What worked, for further connections. */
  readonly config: pg.ClientConfig;
}

/** Connects as psql would with this URL, which unless told otherwise means TLS if the server offers it. */
export async function connect(url: string, options: pg.ClientConfig = {}): Promise<Connected> {
  const [preferred, inClear] = urlsToTry(url, process.env);
  try {
    return await connectOnce(preferred, options);
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    if (!inClear || isUnavailable(error) || code === WRONG_PASSWORD) throw error;
    return connectOnce(inClear, options).catch((second) => {
      throw message.includes('does not support SSL') ? second : error;
    });
  }
}

/** The driver reads `sslmode` as psql does only when asked to, and never falls back to a plain connection. */
function urlsToTry(url: string, env: NodeJS.ProcessEnv): [preferred: string, inClear?: string] {
  const given = new URLSearchParams(url.split('?')[1]);
  const inherited = new URLSearchParams();
  for (const name of ['sslmode', ...SSL_FILES]) {
    const value = env[`PG${name.toUpperCase()}`];
    if (value && !given.has(name)) inherited.set(name, value);
  }
  const setting = (name: string): string | null => given.get(name) ?? inherited.get(name);
  const mode = setting('sslmode');
  const trustsSystem = setting('sslrootcert') === 'system';
  // Without a mode, `ssl=true` or a certificate in the URL makes the driver verify the server, and that stays.
  if (!mode && !trustsSystem && [...given.keys()].some((name) => name.startsWith('ssl'))) return [url];
  if (mode && !SSL_MODES.includes(mode))
    throw new Error(`sslmode ${JSON.stringify(mode)} is not one of ${SSL_MODES.join(', ')}.`);

  if (trustsSystem) inherited.set('sslrootcert', '');
  const withMode = (sslmode: string): string => {
    // The last of a repeated parameter counts. The URL's own text stays, since its password may be unescaped.
    const added = new URLSearchParams({ ...Object.fromEntries(inherited), uselibpqcompat: 'true', sslmode });
    return `${url}${url.includes('?') ? '&' : '?'}${added}`;
  };
  // Anyone can get a certificate from a public authority, so there the name has to be checked too.
  if (trustsSystem || (mode === 'verify-ca' && !setting('sslrootcert'))) return [withMode('verify-full')];
  if (!mode || mode === 'allow' || mode === 'prefer') return [withMode('prefer'), withMode('disable')];
  return [withMode(mode === 'no-verify' ? 'prefer' : mode)];
}

async function connectOnce(connectionString: string, options: pg.ClientConfig): Promise<Connected> {
  const types = new pg.TypeOverrides();
  // Every stored integer is below 2^53.
  types.setTypeParser(pg.types.builtins.INT8, Number);
  types.setTypeParser(pg.types.builtins.NUMERIC, Number);
  // No setting of the server goes here: it would be sent as a start-up parameter, which poolers refuse.
  const config: pg.ClientConfig = {
    connectionString,
    application_name: 'enclave-bridge',
    connectionTimeoutMillis: 20_000,
    // The system's own delay is two hours, for which a write to a vanished server would hold up all others.
    keepAlive: true,
    keepAliveInitialDelayMillis: SILENCE_MS,
    types,
    ...options,
  };
  const client = new pg.Client(config);
  // A broken connection fails the query that meets it. Unheard, the event ends the process.
  client.on('error', () => undefined);
  try {
    await client.connect();
    return { client, config };
  } catch (error) {
    await client.end();
    throw error;
  }
}

/** Resolves to the settings for a pool, once it is known that each connection keeps a session to itself. */
export async function poolConfig(url: string): Promise<pg.ClientConfig> {
  const { client, config } = await connect(url);
  const second = new pg.Client(config).on('error', () => undefined);
  const backendOf = async (each: pg.Client): Promise<number> =>
    (await each.query('select pg_backend_pid() as pid')).rows[0].pid;
  try {
    await second.connect();
    const backends = [await backendOf(client), await backendOf(second), await backendOf(client)];
    if (backends[0] === backends[2] && backends[0] !== backends[1]) return config;
    throw new Error(
      'BRIDGE_DATABASE_URL leads to a pooler that shares sessions between connections, and the sync lock belongs to a session. Set pool_mode = session, or connect directly.',
    );
  } finally {
    await Promise.all([client.end(), second.end()]);
  }
}
