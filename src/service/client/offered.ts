import type { Logger } from 'pino';
import type { Clock } from '../../clock/clock.js';
import { HOUR, MINUTE } from '../../clock/duration.js';
import { UpstreamError } from './error.js';
import type { Operation } from './service.js';

/** One way to carry out an operation. */
export interface Way<T> {
  /** The service does not document it, so until it has worked a 400 may mean that it is not there. */
  readonly undocumented?: boolean;
  run(): Promise<T>;
}

export interface Choice<T> {
  /** In order of preference, and the same on every call of an operation. */
  readonly ways: readonly Way<T>[];
  /** The bridge can do without it, so it may fail as `unsupported`. */
  readonly optional?: boolean;
  /** Asked when every way gave a bare 404: is the thing there, so that it is the routes that are not? */
  subjectExists?(): Promise<boolean>;
  /** The first way gives more than the others, so its 404 is checked again once another way has answered. */
  readonly recheck?: boolean;
}

interface Standing {
  /** How many more 404s in a row are taken at their word, on the strength of the last success. */
  trust: number;
  /** Signs in a row that the route is missing. */
  strikes: number;
  restsUntil: number;
}

const TRUST = 5;
const STRIKES = 2;
const FIRST_REST = 15 * MINUTE;
const LATER_REST = 6 * HOUR;

/**
 * Learns which routes this service offers. A 404 can mean "no such report" or "no such route", and a gateway
 * can send either by mistake, so a route is left alone only after repeated signs, and only for a while.
 */
export class Offered {
  readonly #clock: Clock;
  readonly #logger: Logger;
  readonly #standings = new Map<Operation, Standing[]>();
  readonly #optional = new Set<Operation>();

  constructor(clock: Clock, logger: Logger) {
    this.#clock = clock;
    this.#logger = logger;
  }

  lacks(operation: Operation): boolean {
    const standings = this.#standings.get(operation) ?? [];
    return this.#optional.has(operation) && standings.every((standing) => this.#rests(standing));
  }

  async choose<T>(operation: Operation, choice: Choice<T>): Promise<T> {
    const doubted: { way: Way<T>; standing: Standing; error: UpstreamError }[] = [];
    for (const { way, standing } of this.#candidates(operation, choice)) {
      const result = await this.#try(way, standing);
      if ('error' in result) {
        doubted.push({ way, standing, error: result.error });
        continue;
      }
      const [first] = doubted;
      if (choice.recheck && first?.error.reason === 'not-found') {
        const again = await this.#try(first.way, first.standing);
        if ('value' in again) return again.value;
      }
      for (const each of doubted) this.#strike(operation, each.standing, each.error);
      return result.value;
    }

    const notFound = doubted.find(({ error }) => error.reason === 'not-found');
    const explained = notFound !== undefined && !(await choice.subjectExists?.());
    const workedLately = doubted.some(({ standing }) => standing.trust > 0);
    for (const { standing, error } of doubted)
      if (!explained || error.reason !== 'not-found') this.#strike(operation, standing, error);
    if (explained) throw notFound.error;
    const cause = doubted.at(-1)?.error;
    const reason = choice.optional && !workedLately ? 'unsupported' : 'unavailable';
    const message = `the service does not offer ${operation}${cause ? ` (${cause.message})` : ''}`;
    throw new UpstreamError(reason, message, { status: cause?.status });
  }

  #candidates<T>(operation: Operation, choice: Choice<T>): { way: Way<T>; standing: Standing }[] {
    const standings = this.#standings.get(operation) ?? [];
    this.#standings.set(operation, standings);
    if (choice.optional) this.#optional.add(operation);
    const all = choice.ways.map((way, index) => {
      standings[index] ??= { trust: 0, strikes: 0, restsUntil: 0 };
      return { way, standing: standings[index] };
    });
    const awake = all.filter(({ standing }) => !this.#rests(standing));
    return awake.length > 0 || choice.optional ? awake : all;
  }

  /** Returns a failure that may mean a missing route, and throws any other. */
  async #try<T>(way: Way<T>, standing: Standing): Promise<{ value: T } | { error: UpstreamError }> {
    try {
      const value = await way.run();
      Object.assign(standing, { trust: TRUST, strikes: 0, restsUntil: 0 });
      return { value };
    } catch (error) {
      if (!(error instanceof UpstreamError)) throw error;
      if (error.reason === 'unsupported') return { error };
      if (error.reason !== 'not-found' && !(error.reason === 'refused' && way.undocumented)) throw error;
      if (standing.trust === 0) return { error };
      if (error.reason === 'not-found') standing.trust--;
      throw error;
    }
  }

  #strike(operation: Operation, standing: Standing, error: UpstreamError): void {
    if (++standing.strikes < STRIKES) return;
    const first = standing.strikes === STRIKES;
    standing.trust = 0;
    standing.restsUntil = this.#clock.now() + (first ? FIRST_REST : LATER_REST);
    if (first) this.#logger.info({ operation, reply: error.message }, 'the service does not offer a route');
  }

  #rests(standing: Standing): boolean {
    const left = standing.restsUntil - this.#clock.now();
    // More than the longest rest is left only if the clock was set back.
    return left > 0 && left <= LATER_REST;
  }
}
