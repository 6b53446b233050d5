import { text, tlp } from '../parsers.js';
import type { SettingTable } from '../setting.js';

export const webhookSettings = {
  'webhook-url': {
    description:
      "Is told of review items, held mass revocations and a failing sync. A secret, since Slack's and Teams' URLs are",
    schema: text
      .refine(
        (url) => /^https?:\/\/[^/@]+(?:\/|$)/i.test(url) && URL.canParse(url),
        'expected an http:// or https:// URL with no password in it',
      )
      .optional(),
    kind: 'secret',
  },
  'webhook-secret': {
    description: 'The key that signs each message. Unset: they are not signed',
    schema: text.optional(),
    kind: 'secret',
  },
  'webhook-max-tlp': {
    description: 'The strictest marking of a value that a message may show',
    schema: tlp,
    default: 'clear',
    placeholder: 'TLP',
  },
} satisfies SettingTable;
