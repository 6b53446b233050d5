import { setMaxListeners } from 'node:events';
import type { Logger } from 'pino';
import type { Clock } from '../../clock/clock.js';
import { SECOND } from '../../clock/duration.js';
import type { Environment } from '../../http/proxy.js';
import { Budget } from './budget.js';
import { Caller, type Connection } from './caller.js';
import { Lane } from './lane.js';
import { Offered } from './offered.js';
import { reads } from './reads.js';
import type { Call, Service } from './service.js';
import { type Credentials, Tokens } from './token.js';
import { Transport } from './transport.js';
import { writes } from './writes.js';

export interface UpstreamOptions extends Credentials {
  /** What comes before /api and /oauth/token. */
  readonly url: string;
  /** Calls a minute; 0 for no limit. */
  readonly rate: number;
  readonly clock: Clock;
  readonly logger: Logger;
  /** Real time allowed for one request and its whole reply. */
  readonly timeoutMs?: number;
  readonly maxReplyBytes?: number;
  /** False fails at the first fault or 429 rather than waiting to try again. */
  readonly patient?: boolean;
  /** Where the proxy variables are read. */
  readonly env?: Environment;
  /** Ends every request and wait, as `close` does. */
  readonly signal?: AbortSignal;
}

export interface Upstream {
  /** Lanes share a token and a budget, in which they take turns. */
  service(lane: string): Service;
  /** Hears of the calls of every lane. */
  onCall: Service['onCall'];
  /** Calls under way fail as `aborted`. */
  close(): Promise<void>;
}

const DEFAULT_TIMEOUT = 60 * SECOND;
// A full page of the report list, at the service's 2 MB a report, with room for JSON escapes.
const MAX_REPLY_BYTES = 128 * 1024 * 1024;

/** Nothing is sent until the first call. */
export function connectUpstream(options: UpstreamOptions): Upstream {
  const { clock, logger, rate, patient = true, env = process.env } = options;
  const { timeoutMs = DEFAULT_TIMEOUT, maxReplyBytes = MAX_REPLY_BYTES } = options;
  const url = options.url.replace(/\/+$/, '');
  const closing = new AbortController();
  const signal = options.signal ? AbortSignal.any([closing.signal, options.signal]) : closing.signal;
  setMaxListeners(0, signal);
  const transport = new Transport({ url, clock, timeoutMs, maxReplyBytes, env, signal });
  const connection: Connection = {
    transport,
    tokens: new Tokens(transport, options, clock),
    budget: new Budget(rate, clock, signal),
    clock,
    logger,
    signal,
    patient,
  };
  const offered = new Offered(clock, logger);
  const everyLane = audience();
  const services = new Map<string, Service>();

  function open(name: string): Service {
    const thisLane = audience();
    const caller = new Caller(connection, name, (call) => {
      thisLane.tell(call);
      everyLane.tell(call);
    });
    const lane = new Lane(caller, offered);
    const reading = reads(lane);
    return {
      url,
      onCall: thisLane.join,
      clockOffset: () => transport.clockOffset,
      lacks: (operation) => offered.lacks(operation),
      ...reading,
      ...writes(lane, reading),
    };
  }

  return {
    service: (name) => {
      const service = services.get(name) ?? open(name);
      services.set(name, service);
      return service;
    },
    onCall: everyLane.join,
    close: () => {
      closing.abort();
      return transport.close();
    },
  };
}

function audience(): { join: Service['onCall']; tell(call: Call): void } {
  const listeners = new Set<(call: Call) => void>();
  return {
    join: (listener) => {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
    tell: (call) => {
      for (const listener of listeners) listener(call);
    },
  };
}
