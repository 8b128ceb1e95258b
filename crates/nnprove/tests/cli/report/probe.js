// Uses each framed page as a reader would, and leaves what it saw as the only text.
function probe(page) {
  const all = (selector, within = page) => [...within.querySelectorAll(selector)];
  const text = (selector) => page.querySelector(selector).textContent;
  const charts = (within) => all("svg[role=img]", within).filter((own) => own.checkVisibility());
  const isForeign = (own) =>
    [...own.attributes].some(({ name, value }) => name.startsWith("on") || (/href|src/.test(name) && !value.startsWith("data:")));
  const seen = {
    question: text(".question"),
    answer: text(".answer"),
    guarantee: text(".guarantee"),
    command: text(".command"),
    text: all("figure").map((own) => own.textContent.slice(0, 2000) + own.lastChild.textContent).join("\n"),
    charts: charts().map((own) => own.ariaLabel),
    foreign: all("*").filter(isForeign).map((own) => own.outerHTML),
  };

  const select = page.querySelector("select");
  if (select) {
    select.selectedIndex = select.length - 1;
    select.dispatchEvent(new Event("change", { bubbles: true }));
    seen.picked = [select.value, ...charts(select.closest("figure")).map((own) => own.ariaLabel)];
  }

  const sortedBy = (button, column) => {
    button.click();
    return all("tbody tr").map((row) => row.cells[column].textContent);
  };
  if (all("tr").length < 100) {
    seen.sorted = all("th button").map((button, column) => [sortedBy(button, column), sortedBy(button, column)]);
  }
  return seen;
}

onload = () => {
  const seen = [...document.querySelectorAll("iframe")].map((frame) => probe(frame.contentDocument));
  const plain = (character) => "\\u" + character.charCodeAt(0).toString(16).padStart(4, "0");
  document.body.textContent = JSON.stringify(seen).replace(/[<>&\u00a0]/g, plain);
};
