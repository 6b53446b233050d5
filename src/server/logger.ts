import { type Logger, pino } from 'pino';
import pretty from 'pino-pretty';
import { printable } from '../formats/words.js';

/** Logs go to standard error, as JSON lines or, on a terminal, for reading. Standard output is for results. */
export function createLogger(level: string, terminal: boolean = process.stderr.isTTY): Logger {
  const options = {
    level,
    base: null,
    timestamp: pino.stdTimeFunctions.isoTime,
    formatters: { level: (label: string) => ({ level: label }) },
  };
  const destination = pino.destination({ fd: 2, sync: true });
  // A log on a full disk or a closed pipe must not take the server down with it.
  destination.on('error', () => undefined);
  if (!terminal) return pino(options, destination);
  return pino(
    options,
    pretty({ destination, singleLine: true, messageFormat: (log, key) => printable(String(log[key] ?? '')) }),
  );
}
