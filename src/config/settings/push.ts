import { formatDuration, MINUTE } from '../../clock/duration.js';
import { DEFAULT_QUIET_MS } from '../../intake/requests.js';
import { duration } from '../parsers.js';
import type { SettingTable } from '../setting.js';

export const pushSettings = {
  'batch-quiet': {
    description: 'How long pushed values wait for more before they go upstream together',
    schema: duration().refine((ms) => ms <= 10 * MINUTE, 'expected at most 10m'),
    default: formatDuration(DEFAULT_QUIET_MS),
    placeholder: 'DURATION',
  },
} satisfies SettingTable;
