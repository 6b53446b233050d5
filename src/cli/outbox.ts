import { Command } from 'commander';
import { systemClock } from '../clock/clock.js';
import { formatDuration } from '../clock/duration.js';
import { UserError } from '../errors/user-error.js';
import { settleFailures } from '../operations/failures.js';
import { type Failure, listFailures } from '../store/outbox/failures.js';
import { listWaiting, summariseOutbox, type WaitingItem } from '../store/outbox/overview.js';
import { bridgeCommand, columns, print, withStore } from './command.js';
import { asOperator } from './operator.js';

const WAITING_SHOWN = 100;

export function outboxCommand(): Command {
  return new Command('outbox')
    .description('Show pushes on their way to the service, and retry or drop those that it refused')
    .addCommand(listCommand())
    .addCommand(
      failureCommand('retry', 'Put refused objects back in their collection and send them again', {
        done: 'retried',
        afterwards: ' The running server sends them within seconds.',
      }),
    )
    .addCommand(
      failureCommand('drop', 'Forget refused objects for good', {
        done: 'dropped',
        afterwards: '',
      }),
    );
}

function listCommand(): Command {
  const command = bridgeCommand('list', 'List what waits for the service, and what it refused');
  return command.action(() =>
    withStore(command, async ({ read }) => {
      const { depth } = await summariseOutbox(read);
      const [waiting, failures] = [
        await listWaiting(read, { limit: WAITING_SHOWN }),
        await listFailures(read),
      ];
      const now = systemClock.now();
      print(command, { depth, waiting, failures }, [
        ...waitingLines(waiting, depth, now),
        '',
        ...failureLines(failures, now),
      ]);
    }),
  );
}

function waitingLines(waiting: readonly WaitingItem[], depth: number, now: number): string[] {
  if (depth === 0) return ['Nothing is waiting for the service.'];
  return [
    `Waiting for the service: ${depth}${depth > waiting.length ? `; the oldest ${waiting.length} follow` : ''}`,
    ...columns([
      ['AGE', 'ACCOUNT', 'COLLECTION', 'WHAT', 'TRIES', 'LAST ERROR'],
      ...waiting.map((item) => [
        formatDuration(now - (item.queuedAt ?? now)),
        item.account,
        item.collection,
        item.subject || 'a batch of values',
        item.attempts,
        item.lastError ?? '',
      ]),
    ]),
  ];
}

function failureLines(failures: readonly Failure[], now: number): string[] {
  if (failures.length === 0) return ['Nothing has been refused.'];
  return [
    `Refused: ${failures.length}. Use \`outbox retry ID\` or \`outbox drop ID\`.`,
    ...columns([
      ['ID', 'AGE', 'ACCOUNT', 'COLLECTION', 'WHAT', 'REASON'],
      ...failures.map(({ id, failedAt, account, collection, objectIds, reason, retryRequested }) => [
        id,
        formatDuration(now - failedAt),
        account,
        collection,
        objectIds.length > 1
          ? `${objectIds.length} objects`
          : (objectIds[0] ?? 'a change to an upstream report'),
        retryRequested ? `(to be retried) ${reason}` : reason,
      ]),
    ]),
  ];
}

interface Action {
  readonly done: 'retried' | 'dropped';
  readonly afterwards: string;
}

function failureCommand(name: string, description: string, { done, afterwards }: Action): Command {
  const command = bridgeCommand(name, description)
    .argument('[ID...]', 'Failures, by their ids in `outbox list`')
    .option('--all', 'Every failure');
  return command.action(async (given: string[], { all = false }: { all?: boolean }) => {
    if (all === given.length > 0)
      throw new UserError('Give either ids from `outbox list`, or --all.', 'invalid');
    const odd = given.find((id) => !/^\d{1,15}$/.test(id));
    if (odd !== undefined) {
      throw new UserError(`${JSON.stringify(odd)} is not one of the numbers in \`outbox list\`.`, 'invalid');
    }
    const affected = await asOperator(command, (context) =>
      settleFailures(context, done, all ? 'all' : given.map(Number)),
    );
    const summary =
      affected.length === 0 ? 'There are no failures.' : `Failures ${done}: ${affected.length}.${afterwards}`;
    print(command, { [done]: affected }, summary);
  });
}
