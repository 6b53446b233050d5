import { httpUrl, text } from '../parsers.js';
import type { SettingTable } from '../setting.js';

export const consoleSettings = {
  'metrics-token': {
    description:
      "A bearer token that opens /metrics and nothing else. Unset: only an operator's account does",
    schema: text.regex(/^[!-~]{16,}$/, 'expected at least 16 ASCII characters and no spaces').optional(),
    kind: 'secret',
  },
  'oidc-issuer': {
    description: 'The OpenID Connect provider for single sign-on to the console. Unset: secrets only',
    schema: httpUrl
      .refine(
        (url) => /^(?:https:|http:\/\/(?:localhost|127\.0\.0\.1|\[::1\])(?:[:/]|$))/i.test(url),
        'expected https, unless it is on this machine',
      )
      .optional(),
    placeholder: 'URL',
  },
  'oidc-client-id': {
    description: "The bridge's client id at that provider",
    schema: text.optional(),
    placeholder: 'ID',
  },
  'oidc-client-secret': {
    description: "That client's secret. Unset: a public client",
    schema: text.optional(),
    kind: 'secret',
  },
  'oidc-claim': {
    description: "The claim that must equal an account's `--sso`. An `email` must be verified",
    schema: text,
    default: 'email',
    placeholder: 'CLAIM',
  },
} satisfies SettingTable;
