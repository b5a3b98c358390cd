// Only a page of each list is laid out at a time, which keeps thousands of hosts quick.
const search = document.getElementById("search");
for (const section of document.querySelectorAll("section")) {
  const items = [...section.querySelectorAll("article")];
  const texts = items.map((item) => item.textContent.toLowerCase());
  const page = Number(section.dataset.page);
  const more = section.querySelector("button");
  let limit = page;

  const update = () => {
    const words = search.value.toLowerCase().split(/\s+/);
    let found = 0;
    items.forEach((item, index) => {
      const show = words.every((word) => texts[index].includes(word)) && ++found <= limit;
      if (item.hidden === show) item.hidden = !show;
    });
    section.querySelector("small").textContent =
      found > limit ? `first ${limit} of ${found}` : `${found} of ${items.length}`;
    more.hidden = found <= limit;
  };
  search.addEventListener("input", () => { limit = page; update(); });
  more.addEventListener("click", () => { limit += 5 * page; update(); });
  update();
}
