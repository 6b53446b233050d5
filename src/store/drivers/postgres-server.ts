import { sql } from 'kysely';
import type { Db } from '../store.js';

const OLDEST_VERSION = 14;

export interface PostgresServer {
  readonly version: number;
  readonly encoding: string;
  /** Of the connection that the server sees, which behind a pooler is the pooler's. */
  readonly encrypted: boolean;
  /** Whether the connection stays on the server's machine. */
  readonly local: boolean;
  readonly hasTables: boolean;
}

export async function describeServer(db: Db): Promise<PostgresServer> {
  const { rows } = await sql<PostgresServer>`
    select current_setting('server_version_num')::int / 10000 as version,
      current_setting('server_encoding') as encoding,
      coalesce((select ssl from pg_stat_ssl where pid = pg_backend_pid()), false) as encrypted,
      coalesce(inet_client_addr() << '127.0.0.0/8' or inet_client_addr() = '::1', true) as local,
      to_regclass('ledger') is not null as "hasTables"`.execute(db);
  return rows[0] as PostgresServer;
}

/** Why the bridge would fail on this database sooner or later, if it would. */
export function unfitness({ version, encoding }: PostgresServer): string | undefined {
  if (version < OLDEST_VERSION)
    return `The server is PostgreSQL ${version}, and ${OLDEST_VERSION} or later is needed.`;
  // SQL_ASCII stores any bytes as they come.
  if (['UTF8', 'SQL_ASCII'].includes(encoding)) return undefined;
  return `The database's encoding is ${encoding}, which cannot hold most of the world's text. Use one made with: createdb --encoding UTF8 --template template0 NAME`;
}
