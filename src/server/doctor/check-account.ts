import { formatDuration, MINUTE } from '../../clock/duration.js';
import { type Environment, isThisMachine, proxyFor } from '../../http/proxy.js';
import type { UpstreamError } from '../../service/client/error.js';
import type { Enclave, Listing, Malformed, Quota } from '../../service/client/records.js';
import type { Diagnosis } from './diagnosis.js';

export function checkAddress(url: string, env: Environment): Diagnosis {
  const address = new URL(url);
  const proxy = proxyFor(address, env);
  const detail = proxy ? `${url}, through the proxy ${proxy.host}` : url;
  if (address.protocol === 'https:' || isThisMachine(address))
    return { check: 'address', result: 'ok', detail };
  return {
    check: 'address',
    result: 'warning',
    detail: `${detail}: the key, the secret and every report travel unencrypted`,
    remedy: 'Use an https address in BRIDGE_UPSTREAM_URL.',
  };
}

/** What to do about a call that failed, as far as the failure shows. */
export function remedyFor({ reason, status, message, waitMs = 0 }: UpstreamError): string {
  if (message.startsWith('the service does not offer'))
    return "The bridge needs this call. Ask the service's administrator whether the bridge's user may be given it.";
  if (reason === 'login')
    return "Copy the API key and secret from the service's account settings into BRIDGE_UPSTREAM_KEY and BRIDGE_UPSTREAM_SECRET.";
  if (reason === 'rate-limited')
    return `Try again in ${formatDuration(waitMs)}. If other tools use this key, give the bridge its own or lower --upstream-rate.`;
  if (reason === 'forbidden')
    return "Ask the service's administrator to give the bridge's user this permission.";
  if (/certificate/i.test(message))
    return 'If a private authority signed the certificate, name its PEM file in NODE_EXTRA_CA_CERTS.';
  if (status === undefined)
    return 'Check the host and port in BRIDGE_UPSTREAM_URL, the firewall, and HTTPS_PROXY if this network needs a proxy.';
  if (message.startsWith('POST /oauth/token') && status < 500)
    return "BRIDGE_UPSTREAM_URL must be the address of the service's API, not of its web console: the part before /oauth/token.";
  return "Try again later. If it lasts, send this message to the service's administrator.";
}

export function checkClock(offset: number | undefined): Diagnosis {
  const check = 'clock';
  if (offset === undefined) return { check, result: 'skipped', detail: 'the service sends no Date header' };
  if (offset === 0) return { check, result: 'ok', detail: 'agrees with the service' };
  const detail = `${formatDuration(Math.abs(offset))} ${offset > 0 ? 'behind' : 'ahead of'} the service`;
  if (Math.abs(offset) < MINUTE) return { check, result: 'ok', detail };
  return {
    check,
    result: 'warning',
    detail,
    remedy: "Synchronise this machine's clock: pollers that resume from their own time rely on it.",
  };
}

export function checkPermissions({ items, malformed }: Listing<Enclave>): Diagnosis {
  const check = 'permissions';
  const having = (permission: 'read' | 'create'): number =>
    items.filter((enclave) => enclave[permission]).length;
  const detail = `enclaves: ${having('read')} readable, ${having('create')} writable`;
  if (having('read') === 0) {
    const remedy = "Give the bridge's user READ on each enclave that should become a collection.";
    return { check, result: 'failure', detail, remedy };
  }
  const createOnly = items.filter((enclave) => enclave.create && !enclave.update).map(({ name }) => name);
  if (createOnly.length > 0)
    return {
      check,
      result: 'warning',
      detail: `${detail}; CREATE without UPDATE on ${createOnly.join(', ')}`,
      remedy: "Give the bridge's user UPDATE there, or pushes of new versions and marked reports will fail.",
    };
  return withMalformed({ check, result: 'ok', detail }, malformed);
}

export function callsLeft(quotas: readonly Quota[]): number {
  return Math.min(...quotas.map((quota) => quota.maxRequests - quota.usedRequests));
}

export function checkQuota(quotas: readonly Quota[]): Diagnosis {
  const check = 'quota';
  if (quotas.length === 0) return { check, result: 'ok', detail: 'the service sets none' };
  const detail = quotas
    .map(
      ({ usedRequests, maxRequests, nextResetTime }) =>
        `${usedRequests} of ${maxRequests} calls used, reset at ${new Date(nextResetTime).toISOString()}`,
    )
    .join('; ');
  if (quotas.every((quota) => quota.usedRequests < quota.maxRequests * 0.9))
    return { check, result: 'ok', detail };
  return {
    check,
    result: 'warning',
    detail,
    remedy:
      "Sync slows down until the reset. The quota is the whole company's: see what else spends it, or ask for more.",
  };
}

export function withMalformed(finding: Diagnosis, malformed: readonly Malformed[] = []): Diagnosis {
  const [first] = malformed;
  if (!first) return finding;
  return {
    check: finding.check,
    result: 'warning',
    detail: `${finding.detail}; ${malformed.length} unreadable (${first.reason})`,
    remedy: "Unreadable records are not published. Report this message to the bridge's maintainers.",
  };
}
