import type { KeptSettings } from '../store/kept-settings.js';
import type { StoreLocation } from '../store/open.js';
import type { SettingTable, ValuesOf } from './setting.js';
import { accessSettings } from './settings/access.js';
import { consoleSettings } from './settings/console.js';
import { coreSettings } from './settings/core.js';
import { pullSettings } from './settings/pull.js';
import { pushSettings } from './settings/push.js';
import { transportSettings } from './settings/transport.js';
import { upstreamSettings } from './settings/upstream.js';
import { viewSettings } from './settings/views.js';
import { webhookSettings } from './settings/webhook.js';

export const SETTINGS = {
  ...coreSettings,
  ...transportSettings,
  ...accessSettings,
  ...upstreamSettings,
  ...pullSettings,
  ...pushSettings,
  ...viewSettings,
  ...consoleSettings,
  ...webhookSettings,
} satisfies SettingTable;

export type SettingKey = keyof typeof SETTINGS;

/** These decide what is served, so a command that is not given one must not take it for removed. */
export const KEPT_KEYS = ['never-publish', 'collections', 'views', 'mappings'] as const;
export type KeptKey = (typeof KEPT_KEYS)[number];

/** Plain data, so that it can be handed to the engine's thread. */
export type Settings = ValuesOf<typeof SETTINGS> & {
  /** The configuration file, if there is one, and those of `KEPT_KEYS` that the command was given. */
  readonly given: { readonly file: string | null; readonly kept: KeptSettings };
};

export function storeLocation(settings: Settings): StoreLocation {
  return { dataDir: settings['data-dir'], databaseUrl: settings['database-url'] };
}
