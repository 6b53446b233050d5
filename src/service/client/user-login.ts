import { SECOND } from '../../clock/duration.js';
import { connectUpstream, type UpstreamOptions } from './client.js';
import { failedAs } from './error.js';
import type { Enclave } from './records.js';

/**
 * The enclaves of the user who owns this key and secret, or undefined when the service turns them down.
 * Throws `UpstreamError` when the service cannot say. It spends none of the bridge's budget or quota, and keeps nothing.
 */
export async function enclavesOfUser(
  options: Omit<UpstreamOptions, 'rate' | 'patient'>,
): Promise<readonly Enclave[] | undefined> {
  if (!options.key || !options.secret) return undefined;
  const upstream = connectUpstream({ timeoutMs: 10 * SECOND, ...options, rate: 0, patient: false });
  try {
    return (await upstream.service('login').enclaves()).items;
  } catch (error) {
    if (failedAs(error, 'login')) return undefined;
    throw error;
  } finally {
    await upstream.close();
  }
}
