"""The words, and the spelling of numbers and dates, of each language that a site may speak."""

from dataclasses import dataclass
from datetime import date

SIGNS = {"GBP": "£", "EUR": "€", "BRL": "R$", "UAH": "₴", "JPY": "¥", "CHF": "CHF"}
_RATES = {"GBP": 1, "EUR": 1.16, "BRL": 6.4, "UAH": 48, "JPY": 190, "CHF": 1.1}


@dataclass(frozen=True)
class Locale:
    """The lists are joined by `|`. Those of `by_trade` hold an action, a closed state, and the labels of two dates."""

    currency: str
    thousands: str
    point: str
    price: str
    dates: tuple[str, ...]
    months: str
    nouns: str
    qualities: str
    people: str
    topics: str
    phrases: dict[str, str]
    by_trade: dict[str, str]

    def number(self, value, decimals=0):
        return f"{value:,.{decimals}f}".translate({ord(","): self.thousands, ord("."): self.point})

    def abbreviated(self, count):
        return str(count) if count < 1000 else self.number(count / 1000, 1) + "k"

    def money(self, cents, currency, has_cents):
        decimals = 2 if has_cents and currency != "JPY" else 0
        return self.price.format(sign=SIGNS[currency], amount=self.number(converted(cents, currency), decimals))

    def day(self, day: date, spelling):
        return self.dates[spelling % len(self.dates)].format(d=day, month=self.months.split("|")[day.month - 1])

    def title(self, number):
        """Returns a title that no other number under 144 has."""
        nouns, qualities = self.nouns.split("|"), self.qualities.split("|")
        return f"{nouns[number % 12]} {qualities[(number // 12 + number * 5) % 12]}"

    def person(self, number):
        return self.people.split("|")[number]

    def topic(self, number):
        return self.topics.split("|")[number]

    def words(self, trade):
        of_trade = zip(("action", "closed", "starts", "ends"), self.by_trade[trade].split("|"), strict=True)
        return self.phrases | dict(of_trade)


def converted(cents, currency):
    return round(cents * _RATES[currency] / 100, 2)


def _phrases(text):
    names = ("remind", "lowest", "members", "past", "related", "next", "missing", "empty", "offer", "person", "count")
    return dict(zip((*names, "denied", "captcha"), text.split("|"), strict=True))


LOCALES = {
    "en": Locale(
        "GBP",
        ",",
        ".",
        "{sign}{amount}",
        ("{d.day} {month} {d.year}", "{d:%d/%m/%Y}", "{month} {d:%d}, {d.year}"),
        "January|February|March|April|May|June|July|August|September|October|November|December",
        "Harbour|Anvil|Lantern|Orchard|Compass|Quarry|Meadow|Kiln|Ferry|Loom|Beacon|Saddle",
        "at dawn|revisited|of the north|in winter|deluxe|for two|abroad|by night|in brief|No. 7|at large|renewed",
        "Imogen Pryce|Tariq Hale|Wren Okoro|Dougal Finch|Mabel Strand",
        "outdoors|handmade|regional|family|evening|heritage|coastal|weekly",
        _phrases(
            "Tell me when it's back|Lowest in 30 days|Members pay|Recently gone|See also|Onward|We can't find that page"
            "|Nothing here today|Vouchers from|Contact|views|Access denied"
            "|This site is protected by reCAPTCHA. Verify you are human to write to us."
        ),
        {
            "shop": "Put in basket|Sold out|Listed|Dispatched",
            "news": "Read on|Withdrawn|Published|Revised",
            "jobs": "Apply|Position filled|Advertised|Closes",
            "events": "Book a seat|Cancelled|First night|Last night",
            "scores": "Match report|Postponed|Scheduled|Played",
        },
    ),
    "de": Locale(
        "EUR",
        ".",
        ",",
        "{amount} {sign}",
        ("{d:%d.%m.%Y}", "{d.day}. {month} {d.year}"),
        "Januar|Februar|März|April|Mai|Juni|Juli|August|September|Oktober|November|Dezember",
        "Mühle|Hobel|Laterne|Weinberg|Kutsche|Brücke|Zither|Schleuse|Truhe|Gipfel|Werft|Linde",
        "am See|im Herbst|für alle|aus Tirol|bei Nacht|kompakt|Nr. 3|im Wandel|zu zweit|extra|am Markt|von gestern",
        "Jördis Kamm|Veit Aigner|Selin Roth|Hauke Brühl|Alma Zöller",
        "draußen|Handwerk|regional|Familie|abends|Brauchtum|Küste|wöchentlich",
        _phrases(
            "Erinnere mich|Tiefstpreis der letzten 30 Tage|Mitglieder zahlen|Kürzlich vergeben|Siehe auch|Weiter"
            "|Seite nicht gefunden|Heute nichts Neues|Gutscheine ab|Kontakt|Aufrufe|Zugriff verweigert"
            "|Dieses Formular ist durch reCAPTCHA geschützt."
        ),
        {
            "shop": "In den Korb|Ausverkauft|Eingestellt|Versand",
            "news": "Weiterlesen|Zurückgezogen|Erschienen|Geändert",
            "jobs": "Bewerben|Stelle besetzt|Ausgeschrieben|Frist",
            "events": "Platz buchen|Abgesagt|Beginn|Ende",
            "scores": "Spielbericht|Verlegt|Angesetzt|Gespielt",
        },
    ),
    "pt": Locale(
        "BRL",
        ".",
        ",",
        "{sign}\xa0{amount}",
        ("{d.day} de {month} de {d.year}", "{d:%d/%m/%y}"),
        "janeiro|fevereiro|março|abril|maio|junho|julho|agosto|setembro|outubro|novembro|dezembro",
        "Jangada|Farol|Viola|Engenho|Varanda|Cerrado|Moringa|Ladeira|Rede|Pomar|Tambor|Estação",
        "do sul|de verão|à noite|em festa|da serra|para dois|nº 5|de ontem|em obras|do cais|sem fim|ao luar",
        "Iara Peçanha|Caio Brandão|Zélia Couto|Davi Assunção|Nair Leme",
        "ar livre|artesanal|regional|família|noturno|tradição|litoral|semanal",
        _phrases(
            "Avise-me|Menor valor em 30 dias|Sócios pagam|Encerrados há pouco|Veja também|Seguinte"
            "|Página não encontrada|Nada por hoje|Vales a partir de|Contato|visitas|Acesso negado"
            "|Protegido por hCaptcha."
        ),
        {
            "shop": "Comprar|Esgotado|Anunciado|Envio",
            "news": "Leia mais|Retirada|Publicada|Atualizada",
            "jobs": "Candidatar-se|Vaga preenchida|Aberta em|Prazo",
            "events": "Reservar|Cancelado|Estreia|Encerramento",
            "scores": "Súmula|Adiado|Marcado|Disputado",
        },
    ),
    "uk": Locale(
        "UAH",
        "\u202f",
        ",",
        "{amount} {sign}",
        ("{d.day} {month} {d.year} р.", "{d:%d.%m.%Y}"),
        "січня|лютого|березня|квітня|травня|червня|липня|серпня|вересня|жовтня|листопада|грудня",
        "Вітряк|Глечик|Бандура|Пасіка|Криниця|Полонина|Скриня|Маяк|Кузня|Ярмарок|Човен|Садиба",
        "на світанку|взимку|для двох|з Карпат|уночі|№ 4|над морем|у місті|навесні|без меж|плюс|на згадку",
        "Орися Гнатюк|Тарас Лелека|Злата Коваль|Остап Мороз|Ніна Яремко",
        "надворі|ремесло|місцеве|родина|увечері|спадщина|узбережжя|щотижня",
        _phrases(
            "Повідомити мене|Найнижча за 30 днів|Для учасників|Нещодавно закриті|Дивіться також|Далі"
            "|Сторінку не знайдено|Сьогодні порожньо|Сертифікати від|Контакт|переглядів|Доступ заборонено"
            "|Сайт захищено reCAPTCHA."
        ),
        {
            "shop": "У кошик|Розпродано|Додано|Відправка",
            "news": "Читати|Відкликано|Опубліковано|Оновлено",
            "jobs": "Відгукнутися|Вакансію закрито|Розміщено|Термін",
            "events": "Замовити|Скасовано|Початок|Завершення",
            "scores": "Звіт|Перенесено|Призначено|Зіграно",
        },
    ),
    "ja": Locale(
        "JPY",
        ",",
        ".",
        "{sign}{amount}",
        ("{d.year}年{d.month}月{d.day}日", "{d:%Y/%m/%d}"),
        "1|2|3|4|5|6|7|8|9|10|11|12",
        "灯台|風鈴|土鍋|棚田|提灯|屋台|温泉|竹林|渡し船|石畳|茶室|雪国",
        "の朝|特選|第2章|の旅|ふたたび|入門|の四季|夜話|新装版|めぐり|の記憶|日和",
        "水野 千尋|黒田 蓮|早川 澪|大西 悠|森下 楓",
        "屋外|手作り|地域|家族|夜間|伝統|海辺|毎週",
        _phrases(
            "再開を知らせる|30日間の最安値|会員価格|最近終了|関連情報|次へ|ページが見つかりません|本日はありません"
            "|ギフト券|担当|回表示|アクセス拒否|このサイトはreCAPTCHAで保護されています。"
        ),
        {
            "shop": "かごに入れる|売り切れ|掲載日|発送日",
            "news": "続きを読む|取り下げ|公開日|更新日",
            "jobs": "応募する|募集終了|掲載日|締切",
            "events": "予約する|中止|初日|最終日",
            "scores": "試合詳細|延期|予定日|開催日",
        },
    ),
}
