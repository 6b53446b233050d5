import { UserError } from '../../errors/user-error.js';
import type { UpstreamOptions } from '../../service/client/client.js';
import { httpUrl, integer, text } from '../parsers.js';
import { type SettingTable, type ValuesOf, variableOf } from '../setting.js';

export const upstreamSettings = {
  'upstream-url': {
    description: "The sharing service's address, before /api and /oauth/token. Unset: the built-in hub",
    schema: httpUrl
      .refine((url) => !/[?#@]/.test(url), 'expected no query, fragment or user name')
      .optional(),
    placeholder: 'URL',
  },
  'upstream-key': {
    description: "The API key of the bridge's user",
    schema: text.optional(),
    kind: 'secret',
  },
  'upstream-secret': {
    description: "The API secret of the bridge's user",
    schema: text.optional(),
    kind: 'secret',
  },
  'upstream-rate': {
    description: 'Calls a minute to the service; 0 for no limit. The built-in hub has none',
    schema: integer(0, 1_000_000),
    default: '60',
    placeholder: 'CALLS',
  },
} satisfies SettingTable;

/** The service that the settings name, or undefined for the built-in hub. Naming it in part is an error. */
export function configuredUpstream(
  settings: ValuesOf<typeof upstreamSettings>,
): Pick<UpstreamOptions, 'url' | 'key' | 'secret' | 'rate'> | undefined {
  const {
    'upstream-url': url,
    'upstream-key': key,
    'upstream-secret': secret,
    'upstream-rate': rate,
  } = settings;
  if (url && key && secret) return { url, key, secret, rate };
  if (!url && !key && !secret) return undefined;
  const missing = (['upstream-url', 'upstream-key', 'upstream-secret'] as const).filter(
    (name) => !settings[name],
  );
  throw new UserError(
    `The upstream is half configured: set ${missing.map(variableOf).join(' and ')} too, or set none of the three to use the built-in hub.`,
    'invalid',
  );
}
