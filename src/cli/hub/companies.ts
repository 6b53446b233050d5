import { Command, InvalidArgumentError } from 'commander';
import { UserError } from '../../errors/user-error.js';
import { addCompany, listCompanies, removeCompany, setLimits } from '../../hub/admin/companies.js';
import type { HubDb } from '../../hub/db/database.js';
import { bridgeCommand, columns } from '../command.js';
import { COMPANY_OPTION, hubAction, type Outcome } from './action.js';

function listing(db: HubDb): Outcome {
  const companies = listCompanies(db);
  const rows = companies.map((c) => [
    c.name,
    c.id,
    c.users,
    c.usedToday,
    c.daily ?? 'none',
    c.perMinute ?? 'none',
  ]);
  return [companies, columns([['COMPANY', 'ID', 'USERS', 'USED TODAY', 'DAILY', 'PER MINUTE'], ...rows])];
}

export function companyCommand(): Command {
  return new Command('company')
    .description('Companies: users who share a whitelist, safelists, redaction terms and a quota')
    .addCommand(
      hubAction(bridgeCommand('add', 'Add a company').argument('<NAME>'), (db, name: string) => {
        const added = addCompany(db, name);
        return [added, `Added company ${name} with the id ${added.id}.`];
      }),
    )
    .addCommand(hubAction(bridgeCommand('list', 'List the companies'), listing))
    .addCommand(
      hubAction(
        bridgeCommand('remove', 'Remove a company that has no users, with its lists and terms').argument(
          '<NAME>',
        ),
        (db, name: string) => {
          removeCompany(db, name);
          return [{ removed: name }, `Removed company ${name}.`];
        },
      ),
    );
}

/** Zero stands for no limit. */
function calls(given: string): number {
  if (given.toLowerCase() === 'none') return 0;
  if (!/^\d{1,12}$/.test(given)) throw new InvalidArgumentError('Expected a whole number, or "none".');
  return Number(given);
}

export function quotaCommand(): Command {
  const set = bridgeCommand('set', "Set a company's limits; 0 or none lifts one")
    .option(...COMPANY_OPTION)
    .option('--daily <CALLS>', 'Calls a day for the whole company, reset at 00:00 UTC', calls)
    .option('--per-minute <CALLS>', 'Calls a minute for each of its users', calls);
  return new Command('quota')
    .description('Request quotas and rate limits')
    .addCommand(
      hubAction(
        set,
        (db, { company, daily, perMinute }: { company?: string; daily?: number; perMinute?: number }) => {
          if (daily === undefined && perMinute === undefined) {
            throw new UserError('Give --daily, --per-minute or both.', 'invalid');
          }
          setLimits(db, company, {
            daily: daily === 0 ? null : daily,
            perMinute: perMinute === 0 ? null : perMinute,
          });
          return listing(db);
        },
      ),
    )
    .addCommand(hubAction(bridgeCommand('list', "Show each company's limits and use"), listing));
}
