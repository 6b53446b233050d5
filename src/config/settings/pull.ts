import type { z } from 'zod';
import { formatDuration } from '../../clock/duration.js';
import { DEFAULT_PULL_SETTINGS as DEFAULTS, type PullSettings } from '../../service/pull/parts.js';
import { isMistypedRange } from '../../values/ranges.js';
import { duration, integer, list, parsed, toggle } from '../parsers.js';
import type { SettingTable, ValuesOf } from '../setting.js';
import { collectionEntries } from './collections.js';

const SHORTEST_INTERVAL = 50;

const neverPublishEntry: z.ZodType<string> = parsed((given) => {
  // A domain covers its subdomains anyway.
  const entry = given.replace(/^\*?\.(?=[^.]+\.)/, '');
  return isMistypedRange(entry) ? undefined : entry;
}, 'a value, a domain or a CIDR block such as 192.0.2.0/24');

const percentage = parsed((given) => {
  const percent = /^(\d{1,2}) ?%?$/.exec(given)?.[1];
  return percent === undefined || Number(percent) > 95 ? undefined : Number(percent) / 100;
}, 'a percentage from 0% to 95%');

export const pullSettings = {
  'sync-interval': {
    description: 'Time between looks at the latest reports. It stretches when the quota is short',
    schema: duration(SHORTEST_INTERVAL),
    default: '60s',
    placeholder: 'DURATION',
  },
  'reconcile-interval': {
    description: 'Time between passes over everything, which find deletions, tag edits and new scores',
    schema: duration(SHORTEST_INTERVAL),
    default: formatDuration(DEFAULTS.reconcileInterval),
    placeholder: 'DURATION',
  },
  backfill: {
    description: 'How far back to read an enclave when it is first met',
    schema: duration(),
    default: formatDuration(DEFAULTS.backfill),
    placeholder: 'DURATION',
  },
  'quota-reserve': {
    description: "The share of the service's quota to leave for the company's other tools",
    schema: percentage,
    default: `${DEFAULTS.quotaReserve * 100}%`,
    placeholder: 'PERCENT',
  },
  'extraction-wait': {
    description:
      'How long a report waits for the service to extract its values before it is published without',
    schema: duration(),
    default: formatDuration(DEFAULTS.extractionWait),
    placeholder: 'DURATION',
  },
  'mass-revocation': {
    description:
      'From this many objects up, deletions that take most of a collection wait for approval; 0 never waits',
    schema: integer(0),
    default: String(DEFAULTS.massRevocation),
    placeholder: 'COUNT',
  },
  'report-urls': {
    description:
      "Spend a call on each report to learn its URL, where the service's report list leaves it out",
    schema: toggle,
    default: String(DEFAULTS.reportUrls),
  },
  'upstream-moved': {
    description: 'Accept that the upstream is not at the address that this database was filled from',
    schema: toggle,
    default: 'false',
  },
  'never-publish': {
    description:
      'Values, domains (with their subdomains, URLs and mail addresses) and CIDR blocks that are never served',
    schema: list(neverPublishEntry).default([]),
    kind: 'structure',
  },
  collections: {
    description: "Settings for each enclave's collection, by the enclave's id or name; `*` for all",
    schema: collectionEntries,
    kind: 'structure',
  },
} satisfies SettingTable;

export function pullSettingsOf(settings: ValuesOf<typeof pullSettings>): PullSettings {
  return {
    syncInterval: settings['sync-interval'],
    reconcileInterval: settings['reconcile-interval'],
    backfill: settings.backfill,
    quotaReserve: settings['quota-reserve'],
    extractionWait: settings['extraction-wait'],
    massRevocation: settings['mass-revocation'],
    reportUrls: settings['report-urls'],
    neverPublish: settings['never-publish'],
    collections: settings.collections,
  };
}
