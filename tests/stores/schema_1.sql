BEGIN TRANSACTION;
CREATE TABLE selfheal_cases (
	id VARCHAR NOT NULL, 
	spider VARCHAR NOT NULL, 
	time FLOAT NOT NULL, 
	data BLOB NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "selfheal_cases" VALUES('2a734d977361','ferries',1.79891124021289730075e+09,X'789CDD55DB6EDB300CFD1543CF8363275DBA065D3F62AF6960300E6DA995654F927B59D07F1F29DB6D5264AE510403B69756A4A9C3C3A313692F7EB668153AB18AD67B914B5086976B913B27BE4442A6AB95C7274FEB02B4434A89CD86FED65695A1762F0AA59116C2A3F36E965B78D46EC64166512338DC65CED716E3E69921B5325C3EFF46EB47ABBC479305A40E20EE00E21300E285B658845DA04B7DADF382C9140A759FB475EB31245B87877594B9ABA9F52E7C24DC0A8DE78261AEBA0112E32001EE9EAA57D105AD738939451994A41011531E2BDEEC6DCBA577AE36997F6EBA8EDC604BB4FB49F7A281327C6124A9FCB02CF09186A420A5A0AA5F974ED6D6775F2E59B0DA946F91049795D01C327712FACE02A2AB30DFBD32BD20E1F438E52AD0BAC34918156CF91611779583CE9CFAC5942F634EB6061FD018748C94841477CFEB1D1EB6F7B26E1D74FD04EBECE11E5D56D4B6429B3D806E8FCA356C51773ABDD0819E725D5C80C57FCC784CF9FFF1DDF2C877CB0F7D77DB26092CAEE2F7EE336DB545FBDE7FF334FE7A64C1651212EF5CB8FC5B2EDC84E36D800E6CD0D1A9D284603DCD96058F1C99DA4B65CA2EF58A47376B6B35F392DE37ABD9AC40CB976EB0DA2C096419930AAE657AF383AFB028B99ED1FA7A1BE51A9CFB7E1B0C762B6E3AA55941AAD8DEF0669E117C875F6936EB21EB3F5DE154D177A230C453065D0F671D18F0CE0DFF86CF305F4E469C361FD3186DB938DD72312A297BF05C922E3E2569603045D2A9F31D493A3ADF8792CE4FB79C8F4A7A71793E49E79F9234309822E9D4F98E241D9DEF4349D3D32DD351491717E79334FD94A481C11449A7CE7724E9E87CE15A95F4E40EB7B444D05E3E0F61A55CFFF84E9B290980F4C03C351AC21BDD0329973560BD027DF8DCB54DA35557D4E74EFC1B68F5602FBF01764A7DF1');
INSERT INTO "selfheal_cases" VALUES('04d8a50e9c5d','ferries',1.79891124029995799066e+09,X'789CDD56DB6EDB300CFD1543CF832F4997A241963FD8CB5ED3C0601CDA562B5F26C96DB3A0FF3E52B653B74B3D232B066C2F894853E4394727728EE27B835AA2114B6F7314490EB2E4E54624C6884F9EC8A3E5D2E293A5750ACA20A5C4764B9F959699AB3D8A542AA485B068AC09120D8FCA041CC41A1582C17D6C6CA5D1AF0FDC52C992CBE7335A3F6A692D96B1EBD436F0DB06FE9906E299B66884BD834B73B5B182C1A4125597D45563D1251B83C33ACADC55347AEF1E52DF024BCB053DAFAA0612639000734FD54BEF8AD6498E09453164A4100193160BDE6C75C3A577A62A637BA8DB893C6047B03BA6475143E69E70A75CDA7E99E22391A420A2A0A84E4B9357DAB64FAE59B0AACC5EA21C4C9C413D446E72E8260BF06E1CBF7B597682B8D3E3942940A9B64FC85D41672F11619709A8D8C81F0CF9DAE76453E20396251AEE14BA144F4FAA3D0EC7DBBC6A0CB4F304EB6CE11E4D9C56BA401D3F806A5E952BD8A16A757AA6033DE73ABF4A53D4FF98F31CE6FFC7798B57CE5BFCD679B74D18C2FCC67FEBBFB229769D2E0307CE22FFF32B132E429778E3C3C5DFF2E1D69D6F0D7460BD8E4666A50B36138D993267AFAC6C2ECBAC4D9D1AD2E5DA68C5C0726BEB6510501BBE779DD9823068CDC398B93395ADF268FD8DEF322F5C05B45EEDBC4481315F6E5BA3DD8A75AB382B4925BB35EF66AE60DB318562D70ED1BF77995345378A42174F22BCE90FDD41E0AD5BFE39FF21CF7AFD15D931C6ABE1E00D6827AAD9FDCA7A15D4679933BE512CF3312CF371CDD9AC1FA5F9FC32CD1D84299A4FE1394DF313EB8B359F8D61998D6B7E75FD719ACF2ED3DC4198A2F9149ED3343FB1BE58F3680C4B34AEF9FCEAE3348F2ED3DC4198A2F9149ED3343FB17E5773BEDA737AF1F7AF8A1C41D9FCD0878534DD3F80896C43D7915E734FB502F74FA1EB244D5C83B612D4F0A5DBD4B5926D51973BF3D5E3EA9A3DFF048F87AE73');
CREATE TABLE selfheal_incidents (
	id VARCHAR NOT NULL, 
	spider VARCHAR NOT NULL, 
	callback VARCHAR NOT NULL, 
	site VARCHAR NOT NULL, 
	status VARCHAR NOT NULL, 
	time FLOAT NOT NULL, 
	fields TEXT NOT NULL, 
	report TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "selfheal_incidents" VALUES('2a734d977361','ferries','parse','ferries.test','healed',1.79891124021289730075e+09,'[["fare", "tests/crawls/test_released_store.py:28", "layout"]]','{"spider": "ferries", "callback": "parse", "site": "ferries.test", "time": 1798911240.2128973, "healed": [{"name": "fare", "diagnosis": "layout", "evidence": "4 of 4 known values agree", "where": "tests/crawls/test_released_store.py:28", "old": "css(''.fare::text'')", "new": "css(''.cost'') | text", "attempts": [], "samples": [{"url": "http://ferries.test/0", "known": ["\u00a321.50"], "found": [], "repaired": ["\u00a321.50"]}, {"url": "http://ferries.test/3", "known": ["\u00a360.50"], "found": [], "repaired": ["\u00a360.50"]}, {"url": "http://ferries.test/2", "known": ["\u00a347.50"], "found": [], "repaired": ["\u00a347.50"]}, {"url": "http://ferries.test/1", "known": ["\u00a334.50"], "found": [], "repaired": ["\u00a334.50"]}], "proposer": "search", "repair_id": "89387aca0560", "markup_before": "<html><body><h1>Route 0</h1><b class=\"fare\">\u00a321.50</b></body></html>", "markup_after": "<html><body><h1>Route 0</h1><b class=\"cost\">\u00a321.50</b></body></html>"}], "escalated": [], "urls": ["http://ferries.test/0"], "pages_held": 1, "requests": 3, "paused_seconds": 0.015002195000306529, "journal": {"entries": [{"time": 1798911240.1989539, "who": "watch", "text": "the query for fare finds nothing"}, {"time": 1798911240.2025802, "who": "watch", "text": "has 4 known pages as now served, and 1 held"}], "turns": 0, "tokens": 0, "cost": 0, "transcript": []}, "delivered": [], "id": "2a734d977361"}');
INSERT INTO "selfheal_incidents" VALUES('04d8a50e9c5d','ferries','parse_offer','ferries.test','healed',1.79891124029995799066e+09,'[["offer", "tests/crawls/test_released_store.py:32", "layout"]]','{"spider": "ferries", "callback": "parse_offer", "site": "ferries.test", "time": 1798911240.299958, "healed": [{"name": "offer", "diagnosis": "layout", "evidence": "4 of 4 known values agree", "where": "tests/crawls/test_released_store.py:32", "old": "css(''.offer::text'')", "new": "css(''.club'') | text", "attempts": [], "samples": [{"url": "http://ferries.test/0/offer", "known": ["\u00a321.50"], "found": [], "repaired": ["\u00a321.50"]}, {"url": "http://ferries.test/3/offer", "known": ["\u00a360.50"], "found": [], "repaired": ["\u00a360.50"]}, {"url": "http://ferries.test/2/offer", "known": ["\u00a347.50"], "found": [], "repaired": ["\u00a347.50"]}, {"url": "http://ferries.test/1/offer", "known": ["\u00a334.50"], "found": [], "repaired": ["\u00a334.50"]}], "proposer": "search", "repair_id": "2a03bc984f24", "markup_before": "<html><body><h1>Route 0</h1><b class=\"offer\">\u00a321.50</b></body></html>", "markup_after": "<html><body><h1>Route 0</h1><p>Members pay<b class=\"club\">\u00a321.50</b></p></body></html>"}], "escalated": [], "urls": ["http://ferries.test/0/offer"], "pages_held": 1, "requests": 3, "paused_seconds": 0.037599259000671736, "journal": {"entries": [{"time": 1798911240.2777283, "who": "watch", "text": "the query for offer finds nothing"}, {"time": 1798911240.2859623, "who": "watch", "text": "has 4 known pages as now served, and 1 held"}], "turns": 0, "tokens": 0, "cost": 0, "transcript": []}, "delivered": [], "id": "04d8a50e9c5d"}');
CREATE TABLE selfheal_kept_pages (
	id INTEGER NOT NULL, 
	spider VARCHAR NOT NULL, 
	incident VARCHAR NOT NULL, 
	time FLOAT NOT NULL, 
	size INTEGER NOT NULL, 
	data TEXT NOT NULL, 
	request_body BLOB NOT NULL, 
	markup BLOB, 
	PRIMARY KEY (id)
);
CREATE TABLE selfheal_known_pages (
	id INTEGER NOT NULL, 
	spider VARCHAR NOT NULL, 
	callback VARCHAR NOT NULL, 
	site VARCHAR NOT NULL, 
	pinned BOOLEAN NOT NULL, 
	seen FLOAT NOT NULL, 
	data TEXT NOT NULL, 
	request_body BLOB NOT NULL, 
	markup BLOB NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "selfheal_known_pages" VALUES(1,'ferries','parse','ferries.test',0,1.79891123986564946176e+09,'{"format": "html", "values": [[[["css", "h1::text", false, ""]], [["Route 0"]]], [[["css", ".fare::text", false, ""]], [["\u00a321.50"]]]], "items": [{"route": "Route 0", "fare": "\u00a321.50"}], "context": {"cb_kwargs": {}, "meta": {}, "headers": {"Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8", "Accept-Language": "en"}, "links": ["parse_offer"]}, "url": "http://ferries.test/0", "method": "GET", "content_type": ""}',X'',X'7801B3C930B40BCA2F2D495530B0D107B26D92149273128B8B6D95D2128B5295EC0E2D3632D43305CA25D9010026B60D4C');
INSERT INTO "selfheal_known_pages" VALUES(2,'ferries','parse','ferries.test',0,1.79891123990045118333e+09,'{"format": "html", "values": [[[["css", "h1::text", false, ""]], [["Route 1"]]], [[["css", ".fare::text", false, ""]], [["\u00a334.50"]]]], "items": [{"route": "Route 1", "fare": "\u00a334.50"}], "context": {"cb_kwargs": {}, "meta": {}, "headers": {"Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8", "Accept-Language": "en"}, "links": ["parse_offer"]}, "url": "http://ferries.test/1", "method": "GET", "content_type": ""}',X'',X'7801B3C930B40BCA2F2D495530B4D107B26D92149273128B8B6D95D2128B5295EC0E2D3636D13335B0D14FB2030026F80D51');
INSERT INTO "selfheal_known_pages" VALUES(3,'ferries','parse','ferries.test',0,1.79891123991257548329e+09,'{"format": "html", "values": [[[["css", "h1::text", false, ""]], [["Route 2"]]], [[["css", ".fare::text", false, ""]], [["\u00a347.50"]]]], "items": [{"route": "Route 2", "fare": "\u00a347.50"}], "context": {"cb_kwargs": {}, "meta": {}, "headers": {"Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8", "Accept-Language": "en"}, "links": ["parse_offer"]}, "url": "http://ferries.test/2", "method": "GET", "content_type": ""}',X'',X'7801B3C930B40BCA2F2D495530B2D107B26D92149273128B8B6D95D2128B5295EC0E2D3631D73335B0D14FB20300273A0D56');
INSERT INTO "selfheal_known_pages" VALUES(4,'ferries','parse','ferries.test',0,1.79891123992197299007e+09,'{"format": "html", "values": [[[["css", "h1::text", false, ""]], [["Route 3"]]], [[["css", ".fare::text", false, ""]], [["\u00a360.50"]]]], "items": [{"route": "Route 3", "fare": "\u00a360.50"}], "context": {"cb_kwargs": {}, "meta": {}, "headers": {"Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8", "Accept-Language": "en"}, "links": ["parse_offer"]}, "url": "http://ferries.test/3", "method": "GET", "content_type": ""}',X'',X'7801B3C930B40BCA2F2D495530B6D107B26D92149273128B8B6D95D2128B5295EC0E2D3633D03335B0D14FB2030027350D52');
INSERT INTO "selfheal_known_pages" VALUES(5,'ferries','parse_offer','ferries.test',0,1.79891123990609788892e+09,'{"format": "html", "values": [[[["css", "h1::text", false, ""]], [["Route 0"]]], [[["css", ".offer::text", false, ""]], [["\u00a321.50"]]]], "items": [{"route": "Route 0", "offer": "\u00a321.50"}], "context": {"cb_kwargs": {}, "meta": {}, "headers": {"Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8", "Accept-Language": "en"}, "links": []}, "url": "http://ferries.test/0/offer", "method": "GET", "content_type": ""}',X'',X'7801B3C930B40BCA2F2D495530B0D107B26D92149273128B8B6D95F2D3D2528B94EC0E2D3632D433054A26D9010036AF0DC0');
INSERT INTO "selfheal_known_pages" VALUES(6,'ferries','parse_offer','ferries.test',0,1.79891123993130064013e+09,'{"format": "html", "values": [[[["css", "h1::text", false, ""]], [["Route 1"]]], [[["css", ".offer::text", false, ""]], [["\u00a334.50"]]]], "items": [{"route": "Route 1", "offer": "\u00a334.50"}], "context": {"cb_kwargs": {}, "meta": {}, "headers": {"Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8", "Accept-Language": "en"}, "links": []}, "url": "http://ferries.test/1/offer", "method": "GET", "content_type": ""}',X'',X'7801B3C930B40BCA2F2D495530B4D107B26D92149273128B8B6D95F2D3D2528B94EC0E2D3636D13335B0D14FB2030036F20DC5');
INSERT INTO "selfheal_known_pages" VALUES(7,'ferries','parse_offer','ferries.test',0,1.79891123994439625739e+09,'{"format": "html", "values": [[[["css", "h1::text", false, ""]], [["Route 2"]]], [[["css", ".offer::text", false, ""]], [["\u00a347.50"]]]], "items": [{"route": "Route 2", "offer": "\u00a347.50"}], "context": {"cb_kwargs": {}, "meta": {}, "headers": {"Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8", "Accept-Language": "en"}, "links": []}, "url": "http://ferries.test/2/offer", "method": "GET", "content_type": ""}',X'',X'7801B3C930B40BCA2F2D495530B2D107B26D92149273128B8B6D95F2D3D2528B94EC0E2D3631D73335B0D14FB2030037350DCA');
INSERT INTO "selfheal_known_pages" VALUES(8,'ferries','parse_offer','ferries.test',0,1.79891123994660615927e+09,'{"format": "html", "values": [[[["css", "h1::text", false, ""]], [["Route 3"]]], [[["css", ".offer::text", false, ""]], [["\u00a360.50"]]]], "items": [{"route": "Route 3", "offer": "\u00a360.50"}], "context": {"cb_kwargs": {}, "meta": {}, "headers": {"Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8", "Accept-Language": "en"}, "links": []}, "url": "http://ferries.test/3/offer", "method": "GET", "content_type": ""}',X'',X'7801B3C930B40BCA2F2D495530B6D107B26D92149273128B8B6D95F2D3D2528B94EC0E2D3633D03335B0D14FB2030037310DC6');
CREATE TABLE selfheal_leases (
	spider VARCHAR NOT NULL, 
	callback VARCHAR NOT NULL, 
	site VARCHAR NOT NULL, 
	holder VARCHAR NOT NULL, 
	expires FLOAT NOT NULL, 
	PRIMARY KEY (spider, callback, site)
);
CREATE TABLE selfheal_proposals (
	id VARCHAR NOT NULL, 
	incident VARCHAR NOT NULL, 
	tool VARCHAR NOT NULL, 
	argument TEXT NOT NULL, 
	answer TEXT, 
	PRIMARY KEY (id)
);
CREATE TABLE selfheal_repairs (
	id VARCHAR NOT NULL, 
	spider VARCHAR NOT NULL, 
	callback VARCHAR NOT NULL, 
	site VARCHAR NOT NULL, 
	status VARCHAR NOT NULL, 
	approved FLOAT NOT NULL, 
	incident VARCHAR NOT NULL, 
	summary TEXT NOT NULL, 
	data TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "selfheal_repairs" VALUES('89387aca0560','ferries','parse','ferries.test','active',1.79891124021205067633e+09,'2a734d977361','{"field": "fare", "where": "tests/crawls/test_released_store.py:28", "recipe": "css(''.cost'') | text"}','{"repair": {"chain": [["css", ".fare::text", false, ""]], "recipe": {"language": "css", "selector": ".cost", "read": "text", "source": "", "transforms": [], "first": false, "struck": false}, "overrides": false, "single": true, "links": false, "kind": "number", "is_a_price": true, "json_type": "", "rivals": []}, "evidence": "4 of 4 known values agree", "served": 4, "doubted": 0, "field": "fare", "where": "tests/crawls/test_released_store.py:28", "source_line": "yield {\"route\": response.css(\"h1::text\").get(), \"fare\": response.css(\".fare::text\").get()}", "proposer": "search", "incident": "2a734d977361"}');
INSERT INTO "selfheal_repairs" VALUES('2a03bc984f24','ferries','parse_offer','ferries.test','active',1.79891124029894018177e+09,'04d8a50e9c5d','{"field": "offer", "where": "tests/crawls/test_released_store.py:32", "recipe": "css(''.club'') | text"}','{"repair": {"chain": [["css", ".offer::text", false, ""]], "recipe": {"language": "css", "selector": ".club", "read": "text", "source": "", "transforms": [], "first": false, "struck": false}, "overrides": false, "single": true, "links": false, "kind": "number", "is_a_price": true, "json_type": "", "rivals": []}, "evidence": "4 of 4 known values agree", "served": 4, "doubted": 0, "field": "offer", "where": "tests/crawls/test_released_store.py:32", "source_line": "yield {\"route\": response.css(\"h1::text\").get(), \"offer\": response.css(\".offer::text\").get()}", "proposer": "search", "incident": "04d8a50e9c5d"}');
CREATE TABLE selfheal_runs (
	id INTEGER NOT NULL, 
	spider VARCHAR NOT NULL, 
	time FLOAT NOT NULL, 
	reason VARCHAR NOT NULL, 
	scope VARCHAR NOT NULL, 
	is_normal BOOLEAN NOT NULL, 
	shortfall VARCHAR NOT NULL, 
	summary TEXT NOT NULL, 
	sample TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "selfheal_runs" VALUES(1,'ferries',1.79891124001872825619e+09,'finished','631922f3ae93862a',1,'','{"items": 8, "distinct": 8, "identity": "", "fills": {"route": 1.0, "fare": 1.0, "offer": 1.0}, "errors": {}, "delivered": 8}','[]');
INSERT INTO "selfheal_runs" VALUES(2,'ferries',1.79891124042557549482e+09,'finished','631922f3ae93862a',1,'','{"items": 8, "distinct": 8, "identity": "", "fills": {"route": 1.0, "fare": 1.0, "offer": 1.0}, "errors": {}, "delivered": 8}','[]');
CREATE TABLE selfheal_schema (
	version_num VARCHAR(32) NOT NULL, 
	PRIMARY KEY (version_num)
);
INSERT INTO "selfheal_schema" VALUES('1');
CREATE TABLE selfheal_watches (
	spider VARCHAR NOT NULL, 
	callback VARCHAR NOT NULL, 
	site VARCHAR NOT NULL, 
	saved FLOAT NOT NULL, 
	data TEXT NOT NULL, 
	PRIMARY KEY (spider, callback, site)
);
INSERT INTO "selfheal_watches" VALUES('ferries','parse','ferries.test',1.7989112403674449921e+09,'{"queries": [{"chain": [["css", "h1::text", false, ""]], "origin": {"file": "tests/crawls/test_released_store.py", "line": 28, "written_in": "tests.crawls.test_released_store"}, "reads": ["first"], "fields": ["route"], "uses": ["first", "joined"], "elements": false, "opaque": false, "asked": 8, "checked_against_items": true, "json_types": [], "baseline": {"pages": 8, "hits": 8, "fewest": 1, "most": 1, "shortest": 7, "longest": 7, "has_gaps": false, "shapes": ["a 9"], "kinds": ["text"], "smallest": 0, "largest": 0, "typical_size": 7.0, "unevenness": 0.0, "has_codes": false, "thousands": "", "takes_former_values": false, "labels": []}}, {"chain": [["css", ".fare::text", false, ""]], "origin": {"file": "tests/crawls/test_released_store.py", "line": 28, "written_in": "tests.crawls.test_released_store"}, "reads": ["first"], "fields": ["fare"], "uses": ["first", "joined"], "elements": false, "opaque": false, "asked": 8, "checked_against_items": true, "json_types": [], "baseline": {"pages": 8, "hits": 8, "fewest": 1, "most": 1, "shortest": 6, "longest": 6, "has_gaps": false, "shapes": ["\u00a39.9"], "kinds": ["number"], "smallest": 21.5, "largest": 60.5, "typical_size": 6.0, "unevenness": 0.0, "has_codes": false, "thousands": "", "takes_former_values": false, "labels": []}}], "class_names": ["cost", "fare"], "fills": {"route": [8, 8.0], "fare": [8, 8.0], "the items": [8, 8.0]}}');
INSERT INTO "selfheal_watches" VALUES('ferries','parse_offer','ferries.test',1.79891124038061857226e+09,'{"queries": [{"chain": [["css", "h1::text", false, ""]], "origin": {"file": "tests/crawls/test_released_store.py", "line": 32, "written_in": "tests.crawls.test_released_store"}, "reads": ["first"], "fields": ["route"], "uses": ["first", "joined"], "elements": false, "opaque": false, "asked": 8, "checked_against_items": true, "json_types": [], "baseline": {"pages": 8, "hits": 8, "fewest": 1, "most": 1, "shortest": 7, "longest": 7, "has_gaps": false, "shapes": ["a 9"], "kinds": ["text"], "smallest": 0, "largest": 0, "typical_size": 7.0, "unevenness": 0.0, "has_codes": false, "thousands": "", "takes_former_values": false, "labels": []}}, {"chain": [["css", ".offer::text", false, ""]], "origin": {"file": "tests/crawls/test_released_store.py", "line": 32, "written_in": "tests.crawls.test_released_store"}, "reads": ["first"], "fields": ["offer"], "uses": ["first", "joined"], "elements": false, "opaque": false, "asked": 8, "checked_against_items": true, "json_types": [], "baseline": {"pages": 8, "hits": 8, "fewest": 1, "most": 1, "shortest": 6, "longest": 6, "has_gaps": false, "shapes": ["\u00a39.9"], "kinds": ["number"], "smallest": 21.5, "largest": 60.5, "typical_size": 6.0, "unevenness": 0.0, "has_codes": false, "thousands": "", "takes_former_values": false, "labels": []}}], "class_names": ["club", "offer"], "fills": {"route": [8, 8.0], "offer": [8, 8.0], "the items": [8, 8.0]}}');
CREATE INDEX ix_selfheal_known_pages_spider ON selfheal_known_pages (spider);
CREATE INDEX ix_selfheal_repairs_spider ON selfheal_repairs (spider);
CREATE INDEX ix_selfheal_repairs_incident ON selfheal_repairs (incident);
CREATE INDEX ix_selfheal_incidents_spider ON selfheal_incidents (spider);
CREATE INDEX ix_selfheal_incidents_status ON selfheal_incidents (status);
CREATE INDEX ix_selfheal_incidents_time ON selfheal_incidents (time);
CREATE INDEX ix_selfheal_kept_pages_incident ON selfheal_kept_pages (incident);
CREATE INDEX ix_selfheal_kept_pages_spider ON selfheal_kept_pages (spider);
CREATE INDEX ix_selfheal_runs_spider ON selfheal_runs (spider);
COMMIT;
