import { existsSync } from 'node:fs';
import type { Command } from 'commander';
import { systemClock as clock } from '../clock/clock.js';
import { SECOND } from '../clock/duration.js';
import { configuredUpstream } from '../config/settings/upstream.js';
import type { Settings } from '../config/table.js';
import { proxyFor } from '../http/proxy.js';
import { hubFile } from '../hub/db/database.js';
import { loadMappings } from '../mapping/tables/load.js';
import { checkAddress } from '../server/doctor/check-account.js';
import { checkDatabase } from '../server/doctor/check-database.js';
import { checkListener } from '../server/doctor/check-listener.js';
import { checkService } from '../server/doctor/check-service.js';
import { attempt, type Diagnosis, type Report } from '../server/doctor/diagnosis.js';
import { openLink } from '../server/link.js';
import { createLogger } from '../server/logger.js';
import { connectUpstream } from '../service/client/client.js';
import { print, settingsOf } from './command.js';
import { EXIT } from './exit.js';

// Someone is waiting, and a firewall that drops packets is a likely first fault.
const TIMEOUT = 20 * SECOND;
const INDENT = ' '.repeat(30);

/** Prints each finding as it is made, or all of them at the end under `--json`. */
export async function doctor(command: Command): Promise<void> {
  const findings: Diagnosis[] = [];
  const report: Report = (finding) => {
    findings.push(finding);
    if (!command.getOptionValue('json')) print(command, finding, linesOf(finding));
  };
  const count = (result: Diagnosis['result']): number =>
    findings.filter((finding) => finding.result === result).length;

  const settings = await checkConfiguration(command, report);
  const misconfigured = count('failure') > 0;
  if (settings) {
    await checkDatabase(settings, report);
    await attempt(report, 'service', 'Check that this user may write to the data dir.', () =>
      checkUpstream(settings, report),
    );
  }
  const ok = count('failure') === 0;
  print(command, { ok, findings }, ['', `Failures: ${count('failure')}. Warnings: ${count('warning')}.`]);
  if (!ok) process.exitCode = misconfigured ? EXIT.usage : EXIT.negative;
}

async function checkConfiguration(command: Command, report: Report): Promise<Settings | undefined> {
  const remedy = 'Correct it and run the doctor again: the other checks depend on it.';
  const settings = await attempt(report, 'configuration', remedy, () => {
    const given = settingsOf(command);
    const upstream = configuredUpstream(given);
    if (upstream) proxyFor(new URL(upstream.url), process.env);
    report({ check: 'configuration', result: 'ok', detail: 'every setting is valid' });
    return given;
  });
  if (!settings) return undefined;
  await attempt(report, 'mappings', 'Correct the table, or remove the file to use the built-in one.', () => {
    loadMappings(settings.mappings);
    report({ check: 'mappings', result: 'ok', detail: settings.mappings ?? 'the built-in tables' });
  });
  await attempt(
    report,
    'listener',
    'Correct --host or the TLS settings: `serve` would not start.',
    async () => report(await checkListener(settings, clock.now())),
  );
  return settings;
}

async function checkUpstream(settings: Settings, report: Report): Promise<void> {
  const configured = configuredUpstream(settings);
  const detail = 'the built-in hub, since BRIDGE_UPSTREAM_URL is not set';
  report(configured ? checkAddress(configured.url, process.env) : { check: 'address', result: 'ok', detail });
  if (!configured && !existsSync(hubFile(settings['data-dir'])))
    return report({ check: 'calls', result: 'skipped', detail: 'the first start creates the hub' });

  const logger = createLogger(settings['log-level'] === 'debug' ? 'debug' : 'error');
  const link = await openLink(settings, { clock, logger });
  const upstream = connectUpstream({ ...link, clock, logger, patient: false, timeoutMs: TIMEOUT });
  try {
    await checkService(upstream.service('doctor'), clock, report);
  } finally {
    await upstream.close();
    await link.close();
  }
}

function linesOf({ check, result, detail, remedy }: Diagnosis): string[] {
  const [first, ...rest] = [...detail.split('\n'), ...(remedy ? [`-> ${remedy}`] : [])];
  const label = `${(result === 'failure' ? 'FAILURE' : result).padEnd(9)}${check}`;
  return [label.padEnd(INDENT.length) + first, ...rest.map((line) => INDENT + line)];
}
