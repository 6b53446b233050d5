import { createInterface } from 'node:readline/promises';
import type { Command } from 'commander';
import { UserError } from '../errors/user-error.js';
import { counted, describeCounts, printable } from '../formats/words.js';
import type { Plan } from '../operations/withdraw.js';
import { formatTimestamp } from '../stix/timestamp.js';
import type { Store } from '../store/store.js';
import { listWithdrawals } from '../store/suppressions/withdrawals.js';
import { bridgeCommand, columns, print, withStore } from './command.js';
import { linesOf } from './input.js';
import { asOperator } from './operator.js';

interface Flags {
  reason?: string;
  list?: boolean;
  exact?: boolean;
  dryRun?: boolean;
  yes?: boolean;
}

const HELP = `
It works while the service is down. \`restore VALUE\` undoes it.
A block takes every address and block inside it, and an address or a block takes the blocks around it.
At a terminal, a block shows its count and asks first. A script is not asked, but needs --yes
for a block wider than /8 (/19 for IPv6), or with host bits set.`;

// Loaded when needed, so that the other commands start quickly.
const operations = (): Promise<typeof import('../operations/withdraw.js')> =>
  import('../operations/withdraw.js');

export function withdrawCommand(): Command {
  const command = bridgeCommand(
    'withdraw',
    "Revoke values in every collection, and add them to the service's whitelist",
  )
    .argument('[VALUE...]', 'Values, CIDR blocks or names, defanged or not; - for standard input')
    .option('--reason <TEXT>', 'Why; required with a value')
    .option('--exact', "Take each value alone, and leave the service's whitelist as it is")
    .option('--dry-run', 'Count what it would take, and change nothing')
    .option('--yes', 'Do not ask')
    .option('--list', 'List the withdrawn values instead')
    .addHelpText('after', HELP);

  return command.action(async (given: string[], { reason = '', exact = false, ...flags }: Flags) => {
    if (flags.list && given.length === 0) return withStore(command, (store) => list(command, store));
    if (flags.list || given.length === 0 || (reason.trim() === '' && !flags.dryRun))
      throw new UserError('Give a value and --reason TEXT, or else --list.', 'invalid');
    const { planWithdrawal, withdraw } = await operations();
    const request = { values: await linesOf(given), exact, reason };
    if (flags.dryRun) {
      const plan = await asOperator(command, (context) => planWithdrawal(context, request));
      const warnings = plan.values.flatMap(({ warning }) => (warning ? `warning: ${warning}.` : []));
      return print(command, { ...plan, dryRun: true }, [
        `Withdrawing ${namesOf(plan)} would take ${describeCounts(plan.takes)}.`,
        ...warnings,
        'Nothing was changed.',
      ]);
    }
    const { done: confirmed, ...done } = await asOperator(command, (context) =>
      withdraw(context, request, (plan) => flags.yes ?? confirm(plan)),
    );
    if (!confirmed) throw new UserError('Nothing was withdrawn.', 'not-found');
    const fresh = done.values.filter(({ already }) => !already);
    print(command, { value: done.values[0]?.value, reason: reason.trim(), ...done }, [
      ...done.values.flatMap(({ value, already }) =>
        already ? `${value} was withdrawn already, at ${already.withdrawnAt}: ${already.reason}` : [],
      ),
      ...(fresh.length === 0
        ? []
        : [`Withdrew ${namesOf({ values: fresh })}, which takes ${describeCounts(done.takes)}.`]),
      ...(fresh.length === 0
        ? []
        : [
            exact
              ? 'The server updates the views.'
              : "The server updates the views, and the service's whitelist when it can.",
          ]),
    ]);
  });
}

async function confirm(plan: Plan): Promise<boolean> {
  const warnings = plan.values.flatMap(({ warning }) => (warning ? `${warning}. ` : [])).join('');
  const question = `${warnings}Withdrawing ${namesOf(plan)} takes ${describeCounts(plan.takes)}.`;
  if (!process.stdin.isTTY || !process.stderr.isTTY) {
    if (warnings === '') return true;
    throw new UserError(
      `${question} Give --yes if you mean it. With --exact, nothing inside a block is taken.`,
      'invalid',
    );
  }
  if (!plan.values.some(({ isBlock }) => isBlock)) return true;
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await terminal
    .question(printable(`${question} Go on? [y/N] `))
    .catch(() => '')
    .finally(() => terminal.close());
  return /^y(es)?$/i.test(answer.trim());
}

function namesOf({ values }: Pick<Plan, 'values'>): string {
  return values.length > 5 ? counted(values.length, 'value') : values.map(({ value }) => value).join(', ');
}

async function list(command: Command, store: Store): Promise<void> {
  const { WHITELIST_STATES } = await operations();
  const withdrawals = (await listWithdrawals(store.read)).map(({ value, reason, withdrawnAt, state }) => ({
    value,
    reason,
    withdrawnAt: formatTimestamp(withdrawnAt),
    whitelist: WHITELIST_STATES[state],
  }));
  const table = columns([['VALUE', 'REASON', 'WITHDRAWN', 'WHITELIST'], ...withdrawals.map(Object.values)]);
  print(command, withdrawals, withdrawals.length > 0 ? table : 'No value is withdrawn.');
}

export function restoreCommand(): Command {
  const command = bridgeCommand('restore', 'Undo `withdraw`: the value is published again, under a new id')
    .argument('<VALUE>', 'As it was withdrawn, in any spelling')
    .addHelpText('after', '\nExits 3 if the value is not withdrawn.');

  return command.action(async (text: string) => {
    const { restore, describeHindrance } = await operations();
    const done = await asOperator(command, (context) => restore(context, { text }));
    const next =
      done.state === 'restoring'
        ? "The server takes it off the service's whitelist when it can, and publishes it again."
        : 'The server publishes it again.';
    print(command, done, `Restored ${done.value}. ${describeHindrance(done.stillBlockedBy) ?? next}`);
  });
}
