// What the console's pages share.
import { keyOf, type ObservedResource, refOfResource } from '../api/resource.ts';
import { age, progressOf, standingOf } from '../client/presentation.ts';
import { type Content, type Html, html } from './html.ts';

export const page = (stack: string, title: string, search: string, main: Html): Html => html`<!doctype html>
  <html lang="en">
    <head>
      <meta charset="utf-8" />
      <meta name="viewport" content="width=device-width, initial-scale=1" />
      <title>${title} · Lullplane</title>
      <link rel="icon" href="data:," />
      <link rel="stylesheet" href="/console.css" />
      <script type="module" src="/console.js"></script>
    </head>
    <body>
      <header>
        <a class="brand" href="/">Lullplane</a><span class="quiet">${stack}</span>
        <form action="/" role="search"><input type="search" name="q" value="${search}" placeholder="Search names, labels, reasons…" aria-label="Search" /></form>
        <span id="live" role="status">live</span>
      </header>
      <main>${main}</main>
    </body>
  </html>`;

export const table = (headers: string[], rows: Content[][]): Html => html`<div class="card"><table>
    <thead><tr>${headers.map((header) => html`<th>${header}</th>`)}</tr></thead>
    <tbody>${rows.map((row) => html`<tr>${row.map((cell) => html`<td>${cell}</td>`)}</tr>`)}</tbody>
  </table></div>`;

export const link = (resource: ObservedResource, text: Content = resource.metadata.name): Html =>
  html`<a href="/resource?key=${encodeURIComponent(keyOf(refOfResource(resource)))}">${text}</a>`;

export const badge = (resource: ObservedResource): Html =>
  html`<span class="badge ${standingOf(resource)}">${resource.status.phase}${resource.metadata.stale && ' · stale'}</span>`;

export function progressBar(resource: ObservedResource): Content {
  const progress = progressOf(resource);
  return progress && html`<progress max="100" value="${Math.floor(progress.percent)}"></progress> ${progress.text}`;
}

export const ago = (time: string | undefined): Content =>
  time ? html`<time datetime="${time}" title="${time}">${age(time)} ago</time>` : 'never';
