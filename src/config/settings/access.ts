import { DAY } from '../../clock/duration.js';
import { duration, integer, tlp, toggle } from '../parsers.js';
import type { SettingTable } from '../setting.js';

export const accessSettings = {
  'rate-limit': {
    description: 'Requests a minute for each account; 0 turns it off',
    schema: integer(0),
    default: '6000',
    placeholder: 'REQUESTS',
  },
  'audit-retention': {
    description: 'How long audit entries are kept',
    schema: duration(DAY),
    default: '365d',
    placeholder: 'DURATION',
  },
  'anonymous-max-tlp': {
    description: 'The strictest marking served without a login, in collections that allow it',
    schema: tlp,
    default: 'clear',
    placeholder: 'TLP',
  },
  'service-logins': {
    description: 'Let users of the service log in with their own API key and secret',
    schema: toggle,
    default: 'false',
  },
  'service-login-max-tlp': {
    description: 'The strictest marking served to those users',
    schema: tlp,
    default: 'red',
    placeholder: 'TLP',
  },
} satisfies SettingTable;
