import { DAY } from '../../clock/duration.js';
import { choice, duration, httpUrl, integer, text, toggle } from '../parsers.js';
import type { SettingTable } from '../setting.js';

export const coreSettings = {
  'data-dir': {
    description: 'Folder for the databases',
    schema: text,
    default: './data',
    placeholder: 'DIR',
    kind: 'path',
  },
  'database-url': {
    description: 'PostgreSQL URL. Unset: SQLite in the data dir',
    schema: text.regex(/^postgres(ql)?:\/\//, 'expected a postgres:// URL').optional(),
    kind: 'secret',
  },
  host: { description: 'Address to listen on', schema: text, default: '127.0.0.1', placeholder: 'HOST' },
  port: {
    description: 'Port to listen on; 0 picks a free one',
    schema: integer(0, 65_535),
    default: '8421',
    placeholder: 'PORT',
  },
  'public-url': {
    description: 'The URL that clients use, path prefix included. Unset: taken from each request',
    schema: httpUrl
      .refine((url) => !/[?#@]/.test(url), 'expected no query, fragment or user name')
      .optional(),
    placeholder: 'URL',
  },
  mappings: {
    description: 'Folder of mapping tables that replace the built-in ones',
    schema: text.optional(),
    placeholder: 'DIR',
    kind: 'path',
  },
  sample: {
    description: 'Fill the built-in hub with sample enclaves on its first start',
    schema: toggle,
    default: 'true',
  },
  retention: {
    description: 'How long superseded versions, finished statuses and delivered outbox rows are kept',
    schema: duration(DAY),
    default: '30d',
    placeholder: 'DURATION',
  },
  'log-level': {
    description: 'debug, info, warn, error or silent',
    schema: choice(['debug', 'info', 'warn', 'error', 'silent']),
    default: 'info',
    placeholder: 'LEVEL',
  },
} satisfies SettingTable;
