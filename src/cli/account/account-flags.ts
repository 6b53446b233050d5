import type { Command } from 'commander';
import { integer, tlp } from '../../config/parsers.js';
import type { AccountChange } from '../../operations/accounts.js';
import type { TlpLevel } from '../../stix/tlp.js';
import { argumentOf, certificateIdentity, parseTime, repeated } from '../arguments.js';

interface AccountFlags {
  grant?: string[];
  maxTlp?: TlpLevel;
  operator?: boolean;
  emptyObjects?: boolean;
  liveOnly?: boolean;
  organisation?: string;
  maxConfidence?: number;
  trusted?: boolean;
  expires?: number | 'never';
  rateLimit?: number | 'default';
  allow?: string[];
  certificate?: string[];
  sso?: string;
}

export function parseExpiry(text: string): number | 'never' {
  return text.toLowerCase() === 'never' ? 'never' : parseTime(text, 'ahead');
}

/** The flags that `account add` and `account set` share. */
export function withAccountFlags(command: Command): Command {
  const parseLimit = (text: string): number | 'default' =>
    text.toLowerCase() === 'default' ? 'default' : argumentOf(integer(0))(text);
  return command
    .option(
      '--grant <COLLECTION:RIGHTS>',
      "An id, an alias or *, then any of read, write and manage, as in '*:read,write'. Repeatable",
      repeated,
    )
    .option('--max-tlp <TLP>', 'The strictest marking that it may see (at first: red)', argumentOf(tlp))
    .option('--expires <WHEN>', 'A date, a duration from now, or never', parseExpiry)
    .option(
      '--rate-limit <REQUESTS>',
      "Requests a minute; 0 for none, or default for the server's",
      parseLimit,
    )
    .option('--allow <CIDR>', 'An address or block that it may connect from, or any. Repeatable', repeated)
    .option(
      '--certificate <CERTIFICATE>',
      'A client certificate that stands for it: a file, sha256:HEX, cn:NAME, dns:NAME, email:ADDRESS, uri:URI, or none. Repeatable',
      repeated,
    )
    .option('--sso <CLAIM>', 'Who may sign in to it by single sign-on, such as an email address; or none')
    .option('--organisation <NAME>', 'Its accounts count as one contributor; none makes it its own')
    .option(
      '--max-confidence <NUMBER>',
      'What it pushes counts for no more than this in views and look-up (at first: 100)',
      argumentOf(integer(0, 100)),
    )
    .option('--trusted', 'What it pushes skips review')
    .option('--no-trusted', 'Turn --trusted off')
    .option('--empty-objects', 'Send "objects": [] in an empty reply, as older Elastic needs')
    .option('--no-empty-objects', 'Turn --empty-objects off')
    .option('--live-only', 'Leave out revoked and expired indicators, as Cortex XSOAR needs')
    .option('--no-live-only', 'Turn --live-only off')
    .option('--operator', 'Runs the bridge from the console, within its grants and ceiling')
    .option('--no-operator', 'Turn --operator off');
}

export function changeOf(command: Command): AccountChange {
  const { grant, maxTlp, operator, emptyObjects, liveOnly, expires, rateLimit, allow, certificate } =
    command.opts<AccountFlags>();
  const { organisation, maxConfidence, trusted, sso } = command.opts<AccountFlags>();
  return {
    grants: grant,
    maxTlp,
    operator,
    emptyObjects,
    liveOnly,
    organisation: nullIfNone(organisation),
    sso: nullIfNone(sso),
    maxConfidence: maxConfidence === 100 ? null : maxConfidence,
    trusted,
    expiresAt: expires === 'never' ? null : expires,
    rateLimit: rateLimit === 'default' ? null : rateLimit,
    allowlist: emptiedBy('any', allow)?.flatMap((blocks) => blocks.split(',')),
    certificates: emptiedBy('none', certificate)?.map(certificateIdentity),
  };
}

function nullIfNone(text: string | undefined): string | null | undefined {
  return /^(?:none|)$/i.test(text?.trim() ?? '-') ? null : text;
}

function emptiedBy(word: string, list: string[] | undefined): string[] | undefined {
  return list?.length === 1 && list[0]?.toLowerCase() === word ? [] : list;
}
