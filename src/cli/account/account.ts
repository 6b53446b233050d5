import { Command } from 'commander';
import { parseGrants } from '../../access/account-input.js';
import { grantCovers } from '../../access/caller.js';
import { DAY } from '../../clock/duration.js';
import { duration } from '../../config/parsers.js';
import { UserError } from '../../errors/user-error.js';
import { describeCounts } from '../../formats/words.js';
import {
  type AccountChange,
  type AccountView,
  addAccount,
  changeAccount,
  removeAccount,
  requireAccount,
  rotateSecret,
  rotateToken,
  viewOf,
} from '../../operations/accounts.js';
import { announceNew } from '../../operations/missing-database.js';
import type { Context } from '../../operations/operation.js';
import { listAccounts } from '../../store/accounts/accounts.js';
import { listCollections } from '../../store/collections.js';
import type { Store } from '../../store/store.js';
import { argumentOf } from '../arguments.js';
import { bridgeCommand, columns, print, withStore } from '../command.js';
import { asOperator } from '../operator.js';
import { changeOf, parseExpiry, withAccountFlags } from './account-flags.js';

const SHOWN_ONCE = 'The secret is shown this once. Send it as the Basic password, or with Bearer or Token.';

export function accountCommand(): Command {
  const commands = [
    add(),
    list(),
    show(),
    withAccountFlags(
      changing(
        'set',
        'Change an account. Addresses and certificates replace the old ones; grants on other collections stay',
        changeOf,
      ),
    ),
    changing('grant', 'Set its rights in some collections', ({ processedArgs: [, grants] }) => ({
      grants,
    })).argument('<GRANT...>', "COLLECTION:RIGHTS, as in '*:read,write'"),
    changing('revoke', 'End its grants for some collections', ({ processedArgs: [, revoke] }) => ({
      revoke,
    })).argument('<COLLECTION...>', 'An id, an alias or *'),
    changing('disable', 'Refuse its logins until it is enabled', () => ({ disabled: true })),
    changing('enable', 'Accept its logins again', () => ({ disabled: false })),
    changing('expire', 'Set when it stops working', ({ processedArgs: [, when = Date.now()] }) => ({
      expiresAt: when === 'never' ? null : when,
    })).argument('[WHEN]', 'A date, a duration from now, or never (default: now)', parseExpiry),
    rotate(),
    token(),
    remove(),
  ];
  const account = new Command('account').description('Manage the accounts of TAXII clients and operators');
  for (const command of commands) account.addCommand(command);
  return account;
}

function add(): Command {
  return withAccountFlags(
    onAccount('add', 'Create an account and print its secret', async (context, name, command) => {
      const change = changeOf(command);
      const issued = await addAccount(context, { name, ...change });
      print(command, issued, [...columns(Object.entries(issued)), '', SHOWN_ONCE]);
      if (!change.grants && !change.operator) warn(`${name} can read nothing until you run: account grant`);
      await warnOfUnknownCollections(context.store, change);
    }),
  );
}

function list(): Command {
  const command = bridgeCommand('list', 'List the accounts');
  return command.action(() =>
    withStore(command, async (store) => {
      const views = (await listAccounts(store.read)).map((account) => viewOf(account, Date.now()));
      const rows = views.map(({ name, state, maxTlp, operator, grants, organisation }) => [
        name,
        state,
        maxTlp,
        operator ? 'yes' : '',
        grants.join(' '),
        organisation ?? '',
      ]);
      const table = columns([['NAME', 'STATE', 'MAX TLP', 'OPERATOR', 'GRANTS', 'ORGANISATION'], ...rows]);
      print(command, views, views.length > 0 ? table : 'There are no accounts. Create one with: account add');
    }),
  );
}

function show(): Command {
  return onAccount('show', 'Show an account', async (context, name, command) =>
    printAccount(command, viewOf(await requireAccount(context.store.read, name), Date.now())),
  );
}

function rotate(): Command {
  return onAccount('rotate', 'Issue a new secret', async (context, name, command) => {
    const overlap: number = command.getOptionValue('overlap') ?? DAY;
    const issued = await rotateSecret(context, name, overlap);
    const { oldSecretEndsAt, ...credentials } = issued;
    const old = oldSecretEndsAt ? `works until ${oldSecretEndsAt}` : 'no longer works';
    print(command, issued, [...columns(Object.entries(credentials)), '', SHOWN_ONCE, `The old one ${old}.`]);
  }).option(
    '--overlap <DURATION>',
    'How long the old secret still works; 0 after a leak (default 1d)',
    argumentOf(duration()),
  );
}

function token(): Command {
  return onAccount(
    'token',
    'Issue a token for URLs that reads lists and MISP feeds, and nothing else',
    async (context, name, command) => {
      const { overlap, revoke } = command.opts();
      const issued = await rotateToken(context, name, { overlapMs: overlap, revoke });
      print(
        command,
        issued,
        issued.token === null
          ? `${issued.name} has no token now.`
          : [
              ...columns([
                ['name', issued.name],
                ['token', issued.token],
                ['in a URL', `/t/${issued.token}/lists/COLLECTION/ip.txt`],
              ]),
              '',
              `The token is shown this once. ${overlap ? 'An earlier one works until the overlap ends.' : 'An earlier one no longer works.'}`,
            ],
      );
    },
  )
    .option(
      '--overlap <DURATION>',
      'How long an earlier token still works (default 0)',
      argumentOf(duration()),
    )
    .option('--revoke', 'End the token, and issue none');
}

function remove(): Command {
  return onAccount(
    'remove',
    'Delete an account. What it pushed stays, unless you purge it',
    async (context, name, command) => {
      if (!command.getOptionValue('purge')) {
        const removed = await removeAccount(context, name);
        return print(command, { name: removed.name, removed: true }, `Removed ${removed.name}.`);
      }
      const { purgeAccount } = await import('../../operations/purge.js');
      const purged = await purgeAccount(context, name);
      const counts = Object.fromEntries(
        purged.collections.map(({ collection, objects }) => [collection, objects]),
      );
      print(command, { name: purged.name, removed: true, purged: purged.collections }, [
        `Removed ${purged.name}, and took out ${describeCounts(counts)}. The server revokes the views' copies, and tells the service.`,
        ...purged.collections.flatMap(({ collection, untoldPollers, leavesEnclave }) => [
          ...(untoldPollers.length > 0
            ? [
                `These poll ${collection} directly, cannot be told, and keep what they fetched: ${untoldPollers.join(', ')}.`,
              ]
            : []),
          ...(leavesEnclave === false
            ? [`The values stay in the enclave of ${collection}, where the bridge may not change reports.`]
            : []),
        ]),
      ]);
    },
  ).option(
    '--purge',
    'Also take out all that it pushed, and leave what others also gave. Works after a removal too',
  );
}

function changing(verb: string, description: string, read: (command: Command) => AccountChange): Command {
  return onAccount(verb, description, async (context, name, command) => {
    const change = read(command);
    if (Object.values(change).every((value) => value === undefined)) {
      throw new UserError(`Say what to change. See: account ${verb} --help`, 'invalid');
    }
    printAccount(command, await changeAccount(context, name, change));
    await warnOfUnknownCollections(context.store, change);
  });
}

function onAccount(
  verb: string,
  description: string,
  work: (context: Context, name: string, command: Command) => Promise<void>,
): Command {
  const command = bridgeCommand(verb, description).argument('<NAME>', 'The name of the account');
  return command.action((name: string) =>
    asOperator(command, (context) => work(context, name, command), verb === 'add' ? announceNew : undefined),
  );
}

function printAccount(command: Command, view: AccountView): void {
  const rows = [
    ['name', view.name],
    ['state', view.state],
    ['grants', view.grants.join(' ') || 'none'],
    ['max TLP', view.maxTlp],
    ['organisation', view.organisation ?? 'its own'],
    ['max confidence', view.maxConfidence ?? 100],
    ['trusted', view.trusted ? 'yes' : 'no'],
    ['list token', view.hasListToken ? 'yes' : 'no'],
    ['operator', view.operator ? 'yes' : 'no'],
    ['empty objects', view.emptyObjects ? 'yes' : 'no'],
    ['live only', view.liveOnly ? 'yes' : 'no'],
    ['rate limit', view.rateLimit === null ? "the server's" : view.rateLimit || 'none'],
    ['allowed from', view.allowlist.join(' ') || 'any address'],
    ['certificates', view.certificates.join(', ') || 'none'],
    ['single sign-on', view.sso ?? 'none'],
    ['created', view.createdAt],
    ['expires', view.expiresAt ?? 'never'],
    ...(view.oldSecretEndsAt ? [['old secret ends', view.oldSecretEndsAt]] : []),
  ];
  print(command, view, columns(rows));
}

/** Not an error: a grant may be made before its collection is first seen. */
async function warnOfUnknownCollections(store: Store, { grants = [] }: AccountChange): Promise<void> {
  const collections = await listCollections(store.read);
  if (collections.length === 0) return;
  for (const grant of parseGrants(grants)) {
    if (!collections.some((collection) => grantCovers(grant, collection))) {
      warn(`no collection has the id or alias ${grant.collection} yet; the grant applies once one does`);
    }
  }
}

function warn(message: string): void {
  process.stderr.write(`warning: ${message}\n`);
}
