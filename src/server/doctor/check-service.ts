import type { Clock } from '../../clock/clock.js';
import { DAY } from '../../clock/duration.js';
import { failedAs, UpstreamError } from '../../service/client/error.js';
import type { Listing } from '../../service/client/records.js';
import type { Service, Window } from '../../service/client/service.js';
import {
  callsLeft,
  checkClock,
  checkPermissions,
  checkQuota,
  remedyFor,
  withMalformed,
} from './check-account.js';
import type { Diagnosis, Report } from './diagnosis.js';

// What trying every call may cost, fallbacks included.
const CALLS_NEEDED = 20;
const SAMPLE_VALUE = 'example.com';
const LESSER_ROUTES: Readonly<Record<string, string>> = {
  'GET /2.0/observables': "a report's CVEs and malware names are not published",
};

/** Logs in and tries each call that the bridge reads with. Nothing here writes. */
export async function checkService(service: Service, clock: Clock, report: Report): Promise<void> {
  const enclaves = await outcomeOf(service.enclaves());
  if (enclaves instanceof UpstreamError) {
    const remedy = /\/api(\/[\d.]+)?$/.test(service.url)
      ? 'Take /api off the end of BRIDGE_UPSTREAM_URL: the bridge adds it.'
      : remedyFor(enclaves);
    report({ check: 'login', result: 'failure', detail: enclaves.message, remedy });
    return;
  }
  report({ check: 'login', result: 'ok', detail: 'the key and secret are accepted' });
  report(checkClock(service.clockOffset()));
  report(checkPermissions(enclaves));

  const quotas = await outcomeOf(service.quotas());
  if (failedAs(quotas, 'unsupported'))
    report({ check: 'quota', result: 'skipped', detail: 'the service does not report its quotas' });
  else if (quotas instanceof UpstreamError)
    report({ check: 'quota', result: 'warning', detail: quotas.message, remedy: remedyFor(quotas) });
  else report(withMalformed(checkQuota(quotas.items), quotas.malformed));

  const enclaveIds = enclaves.items.filter((enclave) => enclave.read).map(({ id }) => id);
  if (enclaveIds.length === 0)
    report({ check: 'calls', result: 'skipped', detail: 'no enclave is readable' });
  else if (!(quotas instanceof UpstreamError) && callsLeft(quotas.items) < CALLS_NEEDED)
    report({ check: 'calls', result: 'skipped', detail: 'too little quota is left to try them' });
  else await checkCalls(service, enclaveIds, clock.now() + (service.clockOffset() ?? 0), report);
}

async function checkCalls(
  service: Service,
  enclaveIds: string[],
  now: number,
  report: Report,
): Promise<void> {
  const last = (days: number): Window => ({ enclaveIds, from: now - days * DAY, to: now });
  let limited = false;

  /** `without` says what is lost where the bridge can do without the call. */
  async function probe<T extends object>(
    check: string,
    call: (() => Promise<T>) | string,
    without?: string,
  ): Promise<T | undefined> {
    if (limited || typeof call === 'string') {
      report({
        check,
        result: 'skipped',
        detail: limited ? 'the service refuses more calls for now' : `${call}`,
      });
      return undefined;
    }
    let route = '';
    const stopListening = service.onCall((made) => {
      if (made.outcome === 'ok') route = made.route;
    });
    const outcome = await outcomeOf(call()).finally(stopListening);
    if (outcome instanceof UpstreamError) {
      limited = outcome.reason === 'rate-limited';
      report(failed(check, outcome, without));
      return undefined;
    }
    const finding: Diagnosis = LESSER_ROUTES[route]
      ? { check, result: 'warning', detail: `only by ${route}, so ${LESSER_ROUTES[route]}` }
      : { check, result: 'ok', detail: route };
    report(withMalformed(finding, (outcome as Partial<Listing<unknown>>).malformed));
    return outcome;
  }

  const listed = await probe('report list', () => service.listReports({ enclaveIds }));
  const found = await probe(
    'report search',
    () => service.searchReports(last(360), 0),
    'backfill costs more calls, and more than 25 reports on one millisecond cannot all be reached',
  );
  await probe(
    'submission search',
    () => service.searchSubmissions(last(1)),
    'finding edited tags costs a call for each report',
  );
  // The oldest is the likeliest to be fully extracted.
  const id = (found?.items.at(-1) ?? listed?.items.at(-1))?.id;
  const onReport = <T>(call: (id: string) => Promise<T>): (() => Promise<T>) | string =>
    id === undefined ? 'no recent report to try it on' : () => call(id);
  await probe('report detail', onReport(service.getReport));
  await probe('report tags', onReport(service.reportTags));
  const extracted = await probe('report values', onReport(service.reportValues));
  const values = extracted?.items.slice(0, 20).map(({ value }) => value) ?? [];
  if (values.length === 0) values.push(SAMPLE_VALUE);
  await probe('scores', () => service.summaries(values, 0));
  await probe('indicator metadata', () => service.metadata(values, enclaveIds.slice(0, 1)));
  await probe(
    'indicator list',
    () => service.listIndicators({ ...last(1), enclaveIds: undefined }, 0),
    'values that belong to no report may be missed',
  );
  await probe(
    'indicator search',
    () => service.searchIndicators(last(1)),
    'there are no priority scores, attributes or service-set lifetimes',
  );
  await probe(
    'observable search',
    () => service.searchObservables(last(1)),
    'values outside reports are found only by the other listings',
  );
  await probe('whitelist', () => service.whitelist(0));
  const libraries = await probe(
    'safelists',
    () => service.safelists(),
    'only the whitelist withdraws values',
  );
  const library = libraries?.items[0];
  await probe(
    'safelist entries',
    library ? () => service.safelistEntries(library.id) : 'no library to try it on',
  );
  await probe(
    'redaction',
    () => service.redact({ title: 'Check', body: 'Nothing is stored.' }),
    'a collection set to redact serves no reports',
  );
  report({
    check: 'writes',
    result: 'skipped',
    detail: 'never tried: submitting, tagging, deleting, whitelisting',
  });
}

function failed(check: string, error: UpstreamError, without: string | undefined): Diagnosis {
  const { reason, message } = error;
  if (reason === 'unsupported' && without)
    return { check, result: 'warning', detail: `not offered, so ${without}` };
  if (reason === 'not-found')
    return {
      check,
      result: 'warning',
      detail: message,
      remedy: 'A new report answers so for a while. Try again later.',
    };
  return {
    check,
    result: without || reason === 'rate-limited' ? 'warning' : 'failure',
    detail: without ? `${message}; while this lasts, ${without}` : message,
    remedy: remedyFor(error),
  };
}

function outcomeOf<T>(call: Promise<T>): Promise<T | UpstreamError> {
  return call.catch((error: unknown) => {
    if (error instanceof UpstreamError) return error;
    throw error;
  });
}
