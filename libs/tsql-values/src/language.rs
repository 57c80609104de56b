//! The languages of `SET LANGUAGE`.

use crate::{Result, SqlError};

/// A row of `sys.syslanguages`. Each list has commas between its names.
#[derive(Debug)]
pub struct Language {
    pub id: i16,
    pub name: &'static str,
    pub alias: &'static str,
    pub lcid: i32,
    /// What `FORMAT` and `PARSE` use if they are given none.
    pub culture: &'static str,
    pub date_format: &'static str,
    pub date_first: u8,
    pub months: &'static str,
    pub short_months: &'static str,
    /// From Monday.
    pub days: &'static str,
}

const fn language(
    (id, lcid): (i16, i32),
    [name, alias, culture, date_format]: [&'static str; 4],
    date_first: u8,
    [months, short_months, days]: [&'static str; 3],
) -> Language {
    Language { id, name, alias, lcid, culture, date_format, date_first, months, short_months, days }
}

const ENGLISH: [&str; 3] = [
    "January,February,March,April,May,June,July,August,September,October,November,December",
    "Jan,Feb,Mar,Apr,May,Jun,Jul,Aug,Sep,Oct,Nov,Dec",
    "Monday,Tuesday,Wednesday,Thursday,Friday,Saturday,Sunday",
];
const NUMBERED: &str = "01,02,03,04,05,06,07,08,09,10,11,12";

#[rustfmt::skip]
pub static LANGUAGES: [Language; 17] = [
    language((0, 1033), ["us_english", "English", "en-US", "mdy"], 7, ENGLISH),
    language((1, 1031), ["Deutsch", "German", "de-DE", "dmy"], 1, [
        "Januar,Februar,März,April,Mai,Juni,Juli,August,September,Oktober,November,Dezember",
        "Jan,Feb,Mär,Apr,Mai,Jun,Jul,Aug,Sep,Okt,Nov,Dez",
        "Montag,Dienstag,Mittwoch,Donnerstag,Freitag,Samstag,Sonntag"]),
    language((2, 1036), ["Français", "French", "fr-FR", "dmy"], 1, [
        "janvier,février,mars,avril,mai,juin,juillet,août,septembre,octobre,novembre,décembre",
        "janv,févr,mars,avr,mai,juin,juil,août,sept,oct,nov,déc",
        "lundi,mardi,mercredi,jeudi,vendredi,samedi,dimanche"]),
    language((3, 1041), ["日本語", "Japanese", "ja-JP", "ymd"], 7, [
        NUMBERED, NUMBERED, "月曜日,火曜日,水曜日,木曜日,金曜日,土曜日,日曜日"]),
    language((4, 1030), ["Dansk", "Danish", "da-DK", "dmy"], 1, [
        "januar,februar,marts,april,maj,juni,juli,august,september,oktober,november,december",
        "jan,feb,mar,apr,maj,jun,jul,aug,sep,okt,nov,dec",
        "mandag,tirsdag,onsdag,torsdag,fredag,lørdag,søndag"]),
    language((5, 3082), ["Español", "Spanish", "es-ES", "dmy"], 1, [
        "Enero,Febrero,Marzo,Abril,Mayo,Junio,Julio,Agosto,Septiembre,Octubre,Noviembre,Diciembre",
        "Ene,Feb,Mar,Abr,May,Jun,Jul,Ago,Sep,Oct,Nov,Dic",
        "Lunes,Martes,Miércoles,Jueves,Viernes,Sábado,Domingo"]),
    language((6, 1040), ["Italiano", "Italian", "it-IT", "dmy"], 1, [
        "gennaio,febbraio,marzo,aprile,maggio,giugno,luglio,agosto,settembre,ottobre,novembre,dicembre",
        "gen,feb,mar,apr,mag,giu,lug,ago,set,ott,nov,dic",
        "lunedì,martedì,mercoledì,giovedì,venerdì,sabato,domenica"]),
    language((7, 1043), ["Nederlands", "Dutch", "nl-NL", "dmy"], 1, [
        "januari,februari,maart,april,mei,juni,juli,augustus,september,oktober,november,december",
        "jan,feb,mrt,apr,mei,jun,jul,aug,sep,okt,nov,dec",
        "maandag,dinsdag,woensdag,donderdag,vrijdag,zaterdag,zondag"]),
    language((8, 2068), ["Norsk", "Norwegian", "nb-NO", "dmy"], 1, [
        "januar,februar,mars,april,mai,juni,juli,august,september,oktober,november,desember",
        "jan,feb,mar,apr,mai,jun,jul,aug,sep,okt,nov,des",
        "mandag,tirsdag,onsdag,torsdag,fredag,lørdag,søndag"]),
    language((9, 2070), ["Português", "Portuguese", "pt-PT", "dmy"], 7, [
        "janeiro,fevereiro,março,abril,maio,junho,julho,agosto,setembro,outubro,novembro,dezembro",
        "jan,fev,mar,abr,mai,jun,jul,ago,set,out,nov,dez",
        "segunda-feira,terça-feira,quarta-feira,quinta-feira,sexta-feira,sábado,domingo"]),
    language((10, 1035), ["Suomi", "Finnish", "fi-FI", "dmy"], 1, [
        "tammikuuta,helmikuuta,maaliskuuta,huhtikuuta,toukokuuta,kesäkuuta,heinäkuuta,elokuuta,syyskuuta,lokakuuta,\
         marraskuuta,joulukuuta",
        "tammi,helmi,maalis,huhti,touko,kesä,heinä,elo,syys,loka,marras,joulu",
        "maanantai,tiistai,keskiviikko,torstai,perjantai,lauantai,sunnuntai"]),
    language((11, 1053), ["Svenska", "Swedish", "sv-SE", "ymd"], 1, [
        "januari,februari,mars,april,maj,juni,juli,augusti,september,oktober,november,december",
        "jan,feb,mar,apr,maj,jun,jul,aug,sep,okt,nov,dec",
        "måndag,tisdag,onsdag,torsdag,fredag,lördag,söndag"]),
    language((14, 1045), ["polski", "Polish", "pl-PL", "dmy"], 1, [
        "styczeń,luty,marzec,kwiecień,maj,czerwiec,lipiec,sierpień,wrzesień,październik,listopad,grudzień",
        "I,II,III,IV,V,VI,VII,VIII,IX,X,XI,XII",
        "poniedziałek,wtorek,środa,czwartek,piątek,sobota,niedziela"]),
    language((21, 1049), ["русский", "Russian", "ru-RU", "dmy"], 1, [
        "Январь,Февраль,Март,Апрель,Май,Июнь,Июль,Август,Сентябрь,Октябрь,Ноябрь,Декабрь",
        "янв,фев,мар,апр,май,июн,июл,авг,сен,окт,ноя,дек",
        "понедельник,вторник,среда,четверг,пятница,суббота,воскресенье"]),
    language((23, 2057), ["British", "British English", "en-GB", "dmy"], 1, ENGLISH),
    language((27, 1046), ["Português (Brasil)", "Brazilian", "pt-BR", "dmy"], 7, [
        "Janeiro,Fevereiro,Março,Abril,Maio,Junho,Julho,Agosto,Setembro,Outubro,Novembro,Dezembro",
        "Jan,Fev,Mar,Abr,Mai,Jun,Jul,Ago,Set,Out,Nov,Dez",
        "Segunda-Feira,Terça-Feira,Quarta-Feira,Quinta-Feira,Sexta-Feira,Sábado,Domingo"]),
    language((30, 2052), ["简体中文", "Simplified Chinese", "zh-CN", "ymd"], 7, [
        NUMBERED, NUMBERED, "星期一,星期二,星期三,星期四,星期五,星期六,星期日"]),
];

/// SQL Server's other languages, by name and by alias.
const MISSING: &str = "čeština,czech,magyar,hungarian,română,romanian,hrvatski,croatian,slovenčina,slovak,slovenski,\
    slovenian,ελληνικά,greek,български,bulgarian,türkçe,turkish,eesti,estonian,latviešu,latvian,lietuvių,lithuanian,\
    繁體中文,traditional chinese,한국어,korean,arabic,ไทย,thai,norsk (bokmål),bokmål";

impl Language {
    /// By its name or its alias, in any case.
    pub fn named(name: &str) -> Result<&'static Self> {
        let small = name.to_lowercase();
        let found = LANGUAGES.iter().find(|it| it.name.to_lowercase() == small || it.alias.to_lowercase() == small);
        found.ok_or_else(|| match MISSING.split(',').any(|it| it == small) {
            true => SqlError::unsupported(format_args!("The language '{name}'")),
            false => error!(
                2740,
                "SET LANGUAGE failed because '{name}' is not an official language name or a language alias on this \
                 SQL Server."
            ),
        })
    }

    /// From 1.
    pub(crate) fn month_named(&self, word: &str) -> Option<i64> {
        let word = word.to_lowercase();
        let find = |list: &str| list.split(',').zip(1..).find(|(name, _)| name.to_lowercase() == word).map(|it| it.1);
        find(self.short_months).or_else(|| find(self.months))
    }
}

/// One of a list's names, from 1.
pub(crate) fn nth(list: &str, number: i64) -> &str {
    list.split(',').zip(1..).find(|(_, at)| *at == number).map_or("", |(name, _)| name)
}
