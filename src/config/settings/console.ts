import { text } from '../parsers.js';
import type { SettingTable } from '../setting.js';

export const consoleSettings = {
  'metrics-token': {
    description:
      "A bearer token that opens /metrics and nothing else. Unset: only an operator's account does",
    schema: text.regex(/^[!-~]{16,}$/, 'expected at least 16 ASCII characters and no spaces').optional(),
    kind: 'secret',
  },
} satisfies SettingTable;
