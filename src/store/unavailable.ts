// A failed connection; PostgreSQL's connection faults (08), shutdown and start-up (57P), too many connections, a
// standby that was the primary, and an abandoned transaction; a write lock that SQLite never got.
const CODES =
  /^(E(CONN(REFUSED|RESET|ABORTED)|PIPE|TIMEDOUT|(HOST|NET)(UNREACH|DOWN)|NOTFOUND|AI_AGAIN)|08...|57P0[1235]|53300|25006|25P03|SQLITE_BUSY.*)$/;

// The driver gives these no code.
const MESSAGES =
  /^(Connection terminated|timeout exceeded when trying to connect|Client has encountered a connection error)/;

/** How long a client is asked to wait for it. */
export const RETRY_AFTER_SECONDS = 5;

/** Whether the database could not be reached or used, so that the same request may succeed later. */
export function isUnavailable(error: unknown): boolean {
  if (!(error instanceof Error)) return false;
  return ('code' in error && CODES.test(String(error.code))) || MESSAGES.test(error.message);
}
