import type { Command } from 'commander';
import { UserError } from '../errors/user-error.js';
import { tlpName } from '../formats/words.js';
import { type Explanation, explain, type Finding } from '../operations/explain/explain.js';
import { describeFetch, describeListing } from '../operations/explain/lists.js';
import { describeOrigin, describeScore, describeSuppression } from '../operations/explain/wording.js';
import { describeFeedback } from '../review/totals.js';
import { defang } from '../values/fang.js';
import { columns, print } from './command.js';
import { EXIT } from './exit.js';
import { asOperator } from './operator.js';

export function showExplanation(command: Command, text: string, name: string | undefined): Promise<void> {
  if (text.trim() === '') throw new UserError('Give a value to explain.', 'invalid');
  return asOperator(command, async (context) => {
    const explanation = await explain(context, text, name);
    print(command, explanation, describe(explanation));
    if (!explanation.ok) process.exitCode = EXIT.negative;
  });
}

function describe({
  value,
  summary,
  standing,
  feedback,
  block,
  findings,
  lists,
  listFetches,
  notes,
}: Explanation): string[] {
  return [
    defang(value),
    summary,
    ...(standing && findings.length > 0
      ? [`Standing: ${standing.state}. ${standing.reasons.join(' ')}`]
      : []),
    ...(feedback ? [describeFeedback(feedback)] : []),
    ...(block ? [describeSuppression(block)] : []),
    ...findings.flatMap((finding) => [
      '',
      `${finding.collection.alias}: ${finding.state}`,
      ...columns(rowsOf(finding)).map((line) => `  ${line}`),
    ]),
    ...(lists.length > 0 ? ['', 'Lists:'] : []),
    ...columns(lists.map((each) => [each.collection, describeListing(each)])).map((line) => `  ${line}`),
    ...listFetches.map((fetch) => `  ${describeFetch(fetch)}`),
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
