import axe from 'axe-core';
import { chromium } from 'playwright-core';

export function launchChromium() {
  return chromium.launch({ executablePath: process.env.CHROMIUM ?? '/usr/bin/chromium' });
}

/**
 * A tab, with a list of what must never happen in it: a script error, a breach of the content security policy,
 * a dialog, or a request to anything but the bridge, which is stopped.
 */
export async function openTab(browser, url, options = {}) {
  const context = await browser.newContext({ viewport: { width: 1280, height: 800 }, ...options });
  const page = await context.newPage();
  page.setDefaultTimeout(60_000);
  const faults = [];
  await context.route(
    (address) => address.origin !== new URL(url).origin,
    (route) => {
      faults.push(`request: ${route.request().url()}`);
      return route.abort();
    },
  );
  page.on('pageerror', (error) => faults.push(`script: ${error.message}`));
  page.on(
    'console',
    (message) => message.text().includes('Content Security Policy') && faults.push(message.text()),
  );
  page.on('dialog', (dialog) => {
    faults.push(`dialog: ${dialog.message()}`);
    return dialog.dismiss();
  });
  return { page, faults };
}

export async function signIn(page, { name, secret }) {
  await page.getByLabel('Account').fill(name);
  await page.getByLabel('Secret').fill(secret);
  await page.keyboard.press('Enter');
  await page.locator('body[data-account]').waitFor();
  await page.waitForLoadState();
}

export async function seriousFindings(page) {
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate("axe.run({ resultTypes: ['violations'] })");
  return violations
    .filter(({ impact }) => impact === 'serious' || impact === 'critical')
    .map(({ id, nodes }) => `${id}: ${nodes[0].html.slice(0, 150)} ${nodes[0].failureSummary}`);
}
