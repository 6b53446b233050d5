import type { Request, Response } from 'express';
import { ipKeyGenerator } from 'express-rate-limit';
import type { Logger } from 'pino';
import type { Clock } from '../clock/clock.js';
import type { TlpLevel } from '../stix/tlp.js';
import { addressOf } from './addresses.js';
import type { Audit } from './audit.js';
import { anonymousCaller, type Caller } from './caller.js';
import { presentedCertificate } from './certificates.js';
import { type Credentials, parseAuthorization } from './credentials.js';
import type { Directory, Snapshot } from './directory.js';
import {
  type Failure,
  type Identification,
  identifyByCertificate,
  identifyBySecret,
  identifyByToken,
} from './identify.js';
import { type AccessRefused, challenge, deferral } from './refusal.js';
import { createServiceLogins, SERVICE_RETRY_MS, type ServiceLoginOptions } from './service-logins.js';
import { MinuteWindows } from './windows.js';

const FAILURES_A_MINUTE = 20;
/** Attempts that reach the service with credentials not yet known to be right. */
const SERVICE_TRIES_A_MINUTE = { key: 5, address: 60 };

export interface AuthenticatorOptions {
  clock: Clock;
  logger: Logger;
  anonymousMaxTlp?: TlpLevel | undefined;
  /** Unset, users of the service cannot log in with their own keys. */
  serviceLogins?: ServiceLoginOptions | undefined;
}

/** Rejects with `AccessRefused`. `credentials`, as from a sign-in form, stand in for the Authorization header. */
export type Authenticate = (
  request: Request,
  response: Response,
  credentials?: Credentials,
) => Promise<Caller>;

/**
 * Right credentials are checked before the throttle is, so failures never lock out a neighbour behind the
 * same address. That gives a guesser nothing: secrets are 256 random bits.
 */
export function createAuthenticator(
  directory: Directory,
  audit: Audit,
  { clock, logger, anonymousMaxTlp = 'clear', serviceLogins }: AuthenticatorOptions,
): Authenticate {
  const anonymous = anonymousCaller(anonymousMaxTlp);
  const service = serviceLogins && createServiceLogins(serviceLogins, clock);
  const failures = new MinuteWindows(clock);
  const serviceTries = new MinuteWindows(clock);

  /** An account that was just added or changed is not in the recent snapshot yet. */
  async function judge(
    address: string,
    identify: (snapshot: Snapshot) => Identification,
  ): Promise<Identification> {
    const identification = identify(await directory.recent());
    if ('caller' in identification) return identification;
    const throttled = (failures.peek(ipKeyGenerator(address))?.hits ?? 0) >= FAILURES_A_MINUTE;
    return throttled ? identification : identify(await directory.latest());
  }

  function refuse(response: Response, address: string, { reason, message, account }: Failure): AccessRefused {
    const { hits, endsAt } = failures.hit(ipKeyGenerator(address));
    if (hits <= FAILURES_A_MINUTE) {
      audit.record({ action: 'login-failed', account, address, reason });
      return challenge(response, message);
    }
    if (hits === FAILURES_A_MINUTE + 1) {
      audit.record({ action: 'login-throttled', account, address, reason });
      logger.warn({ address }, 'Too many failed logins from one address');
    }
    return deferral(
      response,
      429,
      endsAt - clock.now(),
      `Too many failed logins from this address. ${message}`,
    );
  }

  async function askService(
    response: Response,
    address: string,
    given: Credentials,
  ): Promise<Caller | undefined> {
    if (!service || given.name === '' || given.secret === '') return undefined;
    if (!service.succeededBefore(given)) {
      const network = ipKeyGenerator(address);
      const ofKey = serviceTries.hit(`${network} ${given.name.slice(0, 200)}`);
      const spent = ofKey.hits > SERVICE_TRIES_A_MINUTE.key ? ofKey : serviceTries.hit(network);
      if (spent === ofKey || spent.hits > SERVICE_TRIES_A_MINUTE.address) {
        throw deferral(
          response,
          429,
          spent.endsAt - clock.now(),
          'Too many logins were tried from this address.',
        );
      }
    }
    return service.logIn(given).catch((error) => {
      logger.warn({ err: error }, 'The service could not check a login');
      throw deferral(response, 503, SERVICE_RETRY_MS, 'The service cannot check this login now.');
    });
  }

  async function bySecret(response: Response, address: string, given: Credentials): Promise<Identification> {
    const identify = (snapshot: Snapshot): Identification =>
      identifyBySecret(snapshot, given, address, clock.now());
    const isServiceUser = service?.succeededBefore(given);
    const identification = isServiceUser
      ? identify(await directory.recent())
      : await judge(address, identify);
    if ('caller' in identification || identification.reason !== 'unknown-account') return identification;
    const caller = await askService(response, address, given);
    return caller ? { caller } : identification;
  }

  return async function authenticate(request, response, credentials): Promise<Caller> {
    const address = addressOf(request);
    response.locals.address = address;
    const header = request.headers.authorization;
    const given = credentials ?? (header ? parseAuthorization(header) : undefined);
    // Some clients send Basic with both fields empty when none were filled in.
    const hasSecret = given ? given.name !== '' || given.secret !== '' : Boolean(header);
    const certificate = hasSecret ? undefined : presentedCertificate(request.socket);

    let identification: Identification;
    const token: string | undefined = response.locals.listToken;
    if (token !== undefined) {
      identification = await judge(address, (snapshot) =>
        identifyByToken(snapshot, token, address, clock.now()),
      );
    } else if (hasSecret) {
      identification = given
        ? await bySecret(response, address, given)
        : { reason: 'malformed', message: 'The Authorization header must use Basic, Bearer or Token.' };
    } else if (certificate) {
      identification = await judge(address, (snapshot) =>
        identifyByCertificate(snapshot, certificate, address, clock.now()),
      );
      // A client may show a certificate meant for something else, and wait for the challenge to send its secret.
      if ('reason' in identification && identification.reason === 'unknown-certificate') {
        if ((await directory.recent()).anonymousRead) return anonymous;
        refuse(response, address, identification);
        response.removeHeader('Retry-After');
        throw challenge(response, identification.message);
      }
    } else {
      if ((await directory.recent()).anonymousRead) return anonymous;
      throw challenge(
        response,
        'Send an account name and secret with Basic, or the secret with Bearer or Token.',
      );
    }
    if ('caller' in identification) return identification.caller;
    throw refuse(response, address, identification);
  };
}
