import type { z } from 'zod';
import { SECOND } from '../../clock/duration.js';
import { FIELDS } from '../../formats/feeds/columns.js';
import { DATE_ORDERS } from '../../formats/feeds/dates.js';
import { FORMATS, MODES } from '../../sources/source.js';
import { choice, duration, integer, list, parsed, text, toggle } from '../parsers.js';
import { COLLECTION_KEYS } from './collections.js';

const pair = (expected: string): z.ZodType<[string, string]> =>
  parsed((given) => {
    const [, name, value] = /^([^=]+)=(.+)$/.exec(given) ?? [];
    return name && value ? ([name.trim(), value.trim()] as [string, string]) : undefined;
  }, expected);

const url = text.refine(
  (given) => /^https?:\/\/[^/?#{]+(?:[/?#]|$)/i.test(given) && URL.canParse(given),
  'expected an http:// or https:// URL',
);

/** The flags of `source add` and `source set`. */
export const SOURCE_KEYS = {
  url: url.optional().describe('Where it is. `{secret}` in it stands for the secret'),
  format: choice(FORMATS).optional().describe('`taxii`, `misp`, `list`, `csv` or `json`'),
  mode: choice(MODES)
    .optional()
    .describe(
      '`snapshot`: what it lists is renewed, and what it drops is revoked. `window`: values expire by age. Default: snapshot for files, window for TAXII and MISP',
    ),
  every: duration(SECOND).optional().describe('The time between polls. Default: 1h'),
  severity: text
    .toLowerCase()
    .optional()
    .describe('`low`, `medium` or `high`, for values that it gives no score. Default: none'),
  'max-confidence': integer(0, 100).optional().describe('The most that its values count for'),
  organisation: text.optional().describe('Whose word it is, for `min-contributors`. Default: its name'),
  'default-tlp': COLLECTION_KEYS['default-tlp'].describe('The marking of what has none. Default: amber'),
  review: COLLECTION_KEYS.review.describe(
    'What waits for a reviewer: `off`, `flagged` or `all`. Default: off',
  ),
  'deliver-to': text.optional().describe("An enclave's collection, into which its reports are delivered"),
  collection: text.optional().describe('TAXII: the title or id to look for at a discovery URL'),
  backfill: duration().optional().describe('TAXII and MISP: how far back to begin. Default: all'),
  column: list(pair('FIELD=HEADER'))
    .transform((pairs) => Object.fromEntries(pairs))
    .refine(
      (chosen) => Object.keys(chosen).every((field) => FIELDS.some((known) => known === field)),
      `expected FIELD=HEADER, with a field among ${FIELDS.join(', ')}`,
    )
    .optional()
    .describe('Files: FIELD=HEADER, for a column that is not recognised'),
  where: pair('HEADER=TEXT').optional().describe('Files: HEADER=TEXT, to read only such rows'),
  scale: integer(1, 9999).optional().describe('Files: the highest possible score'),
  'date-order': choice(DATE_ORDERS)
    .optional()
    .describe('Files: `dmy` or `mdy`, for dates such as 01/02/2026'),
  'secret-env': text
    .regex(/^[a-z_]\w*$/i, 'expected the name of a variable, and not the secret')
    .optional()
    .describe(
      'The variable that holds its secret, which is sent as a bearer token unless --user or --header is given',
    ),
  'secret-file': text.optional().describe('The file that holds its secret'),
  user: text
    .optional()
    .describe(
      'Send this name and the secret by Basic authentication. `{secret}` sends the secret as the name',
    ),
  header: text
    .regex(/^[\w-]+$/, "expected a header's name alone")
    .optional()
    .describe('Send the secret in this header, such as Auth-Key'),
  'client-cert': text.optional().describe('A PEM file with a client certificate'),
  'client-key': text.optional().describe("A PEM file with its key. Default: the certificate's file"),
  ca: text.optional().describe("A PEM file with the CA that signed the server's certificate"),
  'allow-http': toggle
    .optional()
    .describe('Whether the secret may cross the network without TLS. Default: false'),
  'max-shrink': integer(0, 100)
    .optional()
    .describe('By how many percent it may shrink at once without approval. Default: 50'),
  'max-size': integer(1, 500)
    .optional()
    .describe('The most MiB that a download may have, or unpack to. Default: 128'),
  'stale-after': duration(SECOND)
    .optional()
    .describe('How long it may go unchanged without a warning. Default: 14d, or ten polls if that is longer'),
};
