// CSV, and the text of documents and sheets. Every character stays as written: only tables and headings are drawn.

import { dsvFormat } from "d3-dsv";
import { useMemo } from "preact/hooks";

import { html, LongText, useFirst } from "../parts.js";

const SHOWN_ROWS = 200;
const SHOWN_BLOCKS = 200;
const SAMPLE_CHARACTERS = 20_000;
const BLOCKS = /^(#{1,6} .*|\|.*\|\n\|(?: --- \|)+(?:\n\|.*\|$)*)$/m;
const FIGURE = /^[-+(]?[¥$€£]?\d[\d,. ]*%?\)?$/;

export function Csv({ text }) {
  return html`<${Table} rows=${useMemo(() => rowsOfCsv(text), [text])} />`;
}

export function DocumentText({ text }) {
  const blocks = useMemo(() => text.split(BLOCKS), [text]);
  const [shown, more] = useFirst(blocks, SHOWN_BLOCKS);
  const draw = (block, i) => {
    if (i % 2 === 0)
      return (
        block.trim() && html`<p class="raw"><${LongText} text=${block.replace(/^\n+/, "").trimEnd()} /></p>`
      );
    if (block.startsWith("|")) return html`<${Table} rows=${rowsOfTable(block)} />`;
    return html`<h3>${block.replace(/^#+ /, "")}</h3>`;
  };
  return html`<div class="markdown">${shown.map(draw)}${more}</div>`;
}

function Table({ rows }) {
  const [[header = [], ...body], more] = useFirst(rows, SHOWN_ROWS);
  const cell = (text) => html`<td class=${FIGURE.test(text) ? "right" : ""}>${text}</td>`;
  return html`<div class="table sheet" tabindex="0">
      <table>
        <thead>
          <tr>
            ${header.map((text) => html`<th>${text}</th>`)}
          </tr>
        </thead>
        <tbody>
          ${body.map(
            (cells) =>
              html`<tr>
                ${cells.map(cell)}
              </tr>`,
          )}
        </tbody>
      </table>
    </div>
    ${more}`;
}

function rowsOfTable(block) {
  const cellsOf = (line) => line.slice(1, -1).split(/(?<!\\)\|/);
  const unescaped = (cell) => cell.trim().replaceAll("\\|", "|").replaceAll("<br>", "\n");
  return block
    .split("\n")
    .toSpliced(1, 1)
    .map((line) => cellsOf(line).map(unescaped));
}

function rowsOfCsv(text) {
  const [line = "", declared] = /^sep=(.)\r?\n/i.exec(text) ?? [];
  return dsvFormat(declared ?? separatorOf(text.slice(0, SAMPLE_CHARACTERS))).parseRows(
    text.slice(line.length),
  );
}

/** The one that splits the most rows into the same number of cells. A decimal comma splits fewer. */
function separatorOf(sample) {
  const evenRows = (separator) => {
    const split = dsvFormat(separator)
      .parseRows(sample)
      .filter((cells) => cells.length > 1);
    return Math.max(
      0,
      ...Object.values(Object.groupBy(split, ({ length }) => length)).map(({ length }) => length),
    );
  };
  return ["\t", ";", ","].reduce((best, each) => (evenRows(each) > evenRows(best) ? each : best));
}
