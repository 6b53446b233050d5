import { once } from 'node:events';
import { connect } from 'node:net';
import { onTestFinished } from 'vitest';
import { auditRecord } from '../../src/access/audit-record.js';
import { changeAccount } from '../../src/operations/accounts.js';
import { readAudit } from '../../src/store/audit/audit.js';
import { startBridge } from '../support/bridge.js';

export const DISCOVERY = '/taxii2/';
export const objectsOf = (collection) => `/intel/collections/${collection.id}/objects/`;
export const basic = ({ name, secret }) => `Basic ${btoa(`${name}:${secret}`)}`;

/** A bridge that lasts until the running test ends. */
export async function scratchBridge(options = {}) {
  const bridge = await startBridge(options);
  onTestFinished(() => bridge.close());
  return bridge;
}

export async function statusOf(client, headers = {}, path = DISCOVERY) {
  return (await client.call('GET', path, { headers })).status;
}

/** Changes an account, and spares the test the second that a server takes to notice. */
export async function change(bridge, { name }, what) {
  await changeAccount(bridge.context, name, what);
  await bridge.access.refresh();
}

export async function auditOf(bridge, ...actions) {
  await bridge.access.audit.flush();
  const records = [];
  for await (const entry of readAudit(bridge.store.read, actions.length > 0 ? { actions } : {})) {
    records.push(JSON.parse(JSON.stringify(auditRecord(entry))));
  }
  return records;
}

/** A bare connection to the bridge, for requests that no HTTP library would send. */
export async function rawConnection(bridge) {
  const socket = connect(Number(new URL(bridge.url).port), '127.0.0.1');
  onTestFinished(() => void socket.destroy());
  await once(socket, 'connect');
  const connection = {
    socket,
    received: '',
    closed: new Promise((resolve) => socket.once('close', resolve)),
    send: (...lines) => socket.write(lines.join('\r\n')),
  };
  socket.on('error', () => undefined);
  socket.setEncoding('utf8').on('data', (text) => {
    connection.received += text;
  });
  return connection;
}

/** Waiting for a condition, on a machine that may be busy. */
export const PATIENTLY = { timeout: 60_000, interval: 25 };
