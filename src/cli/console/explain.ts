import type { Command } from 'commander';
import { systemClock } from '../../clock/clock.js';
import { FULL_CLEARANCE } from '../../console/clearance.js';
import { type Explanation, explain, type Finding } from '../../console/explain/explain.js';
import { describeBlock, describeOrigin, describeScore } from '../../console/explain/wording.js';
import { readStatus } from '../../console/status/status.js';
import { tlpName } from '../../console/view/format.js';
import { findAccount } from '../../store/access/accounts.js';
import { columns, print } from '../command.js';
import { withExistingStore } from '../existing-store.js';
import { CommandError, EXIT } from '../exit.js';
import { vocabulary } from './vocabulary.js';

export function showExplanation(command: Command, text: string, name: string | undefined): Promise<void> {
  if (text.trim() === '') throw new CommandError('Give a value to explain.', EXIT.usage);
  return withExistingStore(command, async ({ read: db }) => {
    const account = name === undefined ? undefined : await findAccount(db, name);
    if (name !== undefined && !account)
      throw new CommandError(
        `There is no account named ${JSON.stringify(name)}. See: account list`,
        EXIT.usage,
      );
    const status = await readStatus(db, systemClock.now());
    const explanation = await explain({
      db,
      vocabulary,
      clearance: FULL_CLEARANCE,
      text,
      account,
      status,
    });
    print(command, explanation, linesOf(explanation));
    if (!explanation.ok) process.exitCode = EXIT.negative;
  });
}

function linesOf({ value, summary, block, findings, notes }: Explanation): string[] {
  return [
    vocabulary.defang(value),
    summary,
    ...(block ? [describeBlock(block, vocabulary.defang)] : []),
    ...findings.flatMap((finding) => [
      '',
      `${finding.collection.alias}: ${finding.state}`,
      ...columns(rowsOf(finding)).map((line) => `  ${line}`),
    ]),
    ...(notes.length > 0 ? ['', ...notes.map((note) => `note: ${note}`)] : []),
  ];
}

function rowsOf(finding: Finding): string[][] {
  const { state, reason, tlp, object, reports, scores, receipt } = finding;
  const rows: [string, string | null | undefined | false][] = [
    ['Why', state !== 'served' && reason],
    ['From', describeOrigin(finding)],
    ...reports.map(({ title, tlp }): [string, string] => ['Report', `${title} (${tlpName(tlp)})`]),
    ['Report', finding.moreReports && 'and more'],
    ...scores.map((score): [string, string] => ['Score', `${score.source}: ${describeScore(score)}`]),
    ['Confidence', object && String(object.confidence ?? 'none')],
    ['Marking', tlp && tlpName(tlp)],
    ['Valid until', object?.validUntil],
    ['Object', object && `${object.id}, added ${object.addedAt}`],
    ['Account', receipt?.reason],
  ];
  return rows.flatMap(([label, text]) => (text ? [[label, text]] : []));
}
