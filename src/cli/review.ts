import { Command } from 'commander';
import { choice, text } from '../config/parsers.js';
import { UserError } from '../errors/user-error.js';
import { clip, counted, number, tlpName } from '../formats/words.js';
import type { Choice } from '../operations/review/decide.js';
import type { ItemKind, ReviewItem } from '../operations/review/queue.js';
import { defang } from '../values/fang.js';
import { argumentOf, repeatedList } from './arguments.js';
import { bridgeCommand, columns, print } from './command.js';
import { linesOf } from './input.js';
import { asOperator } from './operator.js';

const queue = (): Promise<typeof import('../operations/review/queue.js')> =>
  import('../operations/review/queue.js');
const decide = (): Promise<typeof import('../operations/review/decide.js')> =>
  import('../operations/review/decide.js');

const LISTED = 20;

interface ChoiceFlags {
  all?: boolean;
  kind?: ItemKind;
  collection?: string;
  account?: string;
  object?: string[];
  reason?: string;
}

export function reviewCommand(): Command {
  const list = bridgeCommand('list', 'List what waits for a reviewer, the oldest first').action(async () => {
    const items = await asOperator(list, (await queue()).listReview);
    const rows = items.map((item) => [
      item.id,
      item.kind,
      item.openedAt.slice(0, 16),
      clip(item.accounts.join(', '), 40),
      item.collection ?? '',
      describeValues(item),
    ]);
    print(
      list,
      { items },
      items.length > 0
        ? columns([['ID', 'KIND', 'SINCE', 'FROM', 'COLLECTION', 'WHAT'], ...rows])
        : 'Nothing waits for review.',
    );
  });

  const show = bridgeCommand('show', 'Show an item with its objects, or with the comments on it')
    .argument('<ID>', "The item's id")
    .action(async (id: string) => {
      const { showReview } = await queue();
      const item = await asOperator(show, (context) => showReview(context, id));
      const rows = item.held.map(({ object, tlp, why }) => [
        object.id,
        tlpName(tlp),
        String(object.confidence ?? ''),
        clip(defang(String(object.pattern ?? object.value ?? object.name ?? '')), 100),
        why,
      ]);
      print(show, item, [
        `A ${item.kind} from ${item.accounts.join(', ')}: ${describeValues(item)}`,
        ...(item.collection === null
          ? columns(item.notes.map((note) => ['Comment:', note]))
          : columns([['OBJECT', 'MARKING', 'CONFIDENCE', 'CONTENT', 'FLAGS'], ...rows])),
      ]);
    });

  const approve = withChoice(
    bridgeCommand('approve', 'Serve held objects, and withdraw the values of false positives', [
      'batch-quiet',
    ]),
  )
    .option('--reason <TEXT>', 'Recorded with each withdrawal')
    .action(async (ids: string[], flags: ChoiceFlags) => {
      const [which, operations] = [await choiceOf(ids, flags), await decide()];
      const done = await asOperator(approve, (context, settings) =>
        operations.approve(context, which, { reason: flags.reason, batchQuietMs: settings['batch-quiet'] }),
      );
      print(approve, done, [
        `Approved ${counted(done.objects, 'object')}, and withdrew ${counted(done.values.length, 'value')}${done.values.length > 0 ? `: ${some(done.values)}` : ''}.`,
        ...(done.guarded.length > 0
          ? [`Guards still keep these out of views: ${some(done.guarded)}. See: guard except`]
          : []),
        ...done.failed.slice(0, LISTED).map(({ id, message }) => `${id} can no longer be stored: ${message}`),
      ]);
    });

  const reject = withChoice(
    bridgeCommand('reject', 'Drop held objects, and keep the values of false positives'),
  )
    .requiredOption('--reason <TEXT>', "Shown to a submission's sender, in its status")
    .action(async (ids: string[], flags: ChoiceFlags) => {
      const [which, operations] = [await choiceOf(ids, flags), await decide()];
      const done = await asOperator(reject, (context) =>
        operations.reject(context, which, flags.reason ?? ''),
      );
      print(
        reject,
        done,
        `Rejected ${counted(done.objects, 'object')} and ${counted(done.values.length, 'false positive')}.`,
      );
    });

  const review = new Command('review').description('Decide on held submissions and reported false positives');
  for (const command of [list, show, approve, reject]) review.addCommand(command);
  return review;
}

function withChoice(command: Command): Command {
  return command
    .argument('[ID...]', 'Items, or held objects by their STIX ids; - for standard input')
    .option('--object <IDS>', 'Only these objects of the items', repeatedList(text))
    .option('--all', 'Every item of one kind, in place of ids')
    .option(
      '--kind <KIND>',
      'With --all: submission (the default) or false-positive',
      argumentOf(choice(['submission', 'false-positive'])),
    )
    .option('--collection <COLLECTION>', 'With --all: only what was posted there')
    .option('--account <NAME>', 'With --all: only what this account sent');
}

async function choiceOf(
  ids: string[],
  { all, kind, collection, account, object }: ChoiceFlags,
): Promise<Choice> {
  if (all && ids.length === 0 && !object) return { kind: kind ?? 'submission', collection, account };
  if (all || ids.length === 0 || (kind ?? collection ?? account) !== undefined)
    throw new UserError(
      'Give ids, or else --all, which --kind, --collection and --account narrow.',
      'invalid',
    );
  return {
    ids: (await linesOf(ids)).flatMap((line) => line.split(/[\s,]+/)).filter(Boolean),
    objects: object,
  };
}

function describeValues({ values, objects }: ReviewItem): string {
  const shown = values
    .slice(0, 3)
    .map((value) => clip(defang(value), 60))
    .join(', ');
  return objects === null
    ? shown
    : `${counted(objects, 'object')}${shown && `: ${shown}`}${values.length > 3 ? ', …' : ''}`;
}

function some(values: readonly string[]): string {
  const more = values.length > LISTED ? `, and ${number(values.length - LISTED)} more` : '';
  return `${values.slice(0, LISTED).map(defang).join(', ')}${more}`;
}
