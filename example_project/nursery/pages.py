from web_poet import WebPage, field


class PlantPage(WebPage):
    @field
    def name(self) -> str | None:
        return self.css("article.plant h1::text").get()

    @field
    def latin_name(self) -> str | None:
        return self.css("article.plant i.latin::text").get()

    @field
    def price(self) -> float | None:
        text = self.css("article.plant span.price::text").get()
        return float(text.removeprefix("€")) if text else None

    @field
    def code(self) -> str | None:
        return self.css("article.plant").css("p.code::text").re_first(r"Code: (\S+)")

    @field
    def traits(self) -> list[str]:
        return self.css("ul.traits li::text").getall()

    @field
    def photo(self) -> str | None:
        return self.css("img.photo::attr(src)").get()
