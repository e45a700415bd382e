"""Words that name actions, in lower case and without diacritics, and the parsing of names and labels into them.

The languages are English, German, French, Spanish, Portuguese, Italian, Dutch, Polish, Czech, the Scandinavian
languages, Finnish and Russian.
"""

import re
import unicodedata
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple


class Strength(IntEnum):
    """How much context a verb needs before it counts as an action."""

    NONE = 0
    AMBIGUOUS = 1  # also a common noun or page name
    WEAK = 2  # needs a record to act on
    STRONG = 3  # sufficient alone


_VERBS = {
    Strength.STRONG: """
        delete destroy remove erase purge wipe untrash undelete unsubscribe unpublish unapprove revoke deactivate
        uninstall unfollow unfriend unwatch unlike unblock unban unlink upvote downvote rollback revert impersonate
        optout markread markallread markpatrolled
        loschen loeschen entfernen abbestellen deaktivieren stornieren kundigen kuendigen widerrufen austragen
        supprimer effacer desabonner desinscrire desinscription desactiver resilier revoquer depublier
        eliminar borrar suprimir quitar desactivar desuscribir desuscribirse revocar excluir apagar remover desativar
        elimina eliminare cancella cancellare rimuovi rimuovere disattiva disiscriviti
        verwijder verwijderen uitschrijven opzeggen deactiveren usun usunac skasuj wypisz smazat odstranit
        radera tabort avregistrera slet slett fjern afmeld poista удалить отписаться
    """,
    Strength.WEAK: """
        cancel approve disapprove reject decline accept confirm activate enable disable publish restore reset toggle
        subscribe follow like dislike ban unlock suspend dismiss resend duplicate clone flush del rm unspam unpin
        trash spam vote lock close clear promote demote grant unprotect unarchive
        reopen moveup movedown terminate reboot restart shutdown
        abbrechen genehmigen ablehnen freigeben freischalten aktivieren veroffentlichen zurucksetzen sperren leeren
        bestatigen wiederherstellen abonnieren annuler approuver rejeter refuser activer publier retirer vider valider
        confirmer restaurer reinitialiser bloquer archiver cancelar anular aprobar rechazar activar publicar vaciar
        confirmar restaurar bloquear archivar aprovar rejeitar ativar annulla approva rifiuta attiva pubblica svuota
        conferma annuleren goedkeuren afwijzen activeren publiceren anuluj zatwierdz odrzuc zrusit avbryt
        annuller peruuta отменить одобрить отклонить
    """,
    Strength.AMBIGUOUS: """
        archive block empty watch flag pin hide mark protect move add save update
        send run execute install upgrade import sync refund pay complete done join leave drop kill stop
        favorite favourite papierkorb corbeille papelera cestino prullenbak lixeira kosz
    """,
}
_STRENGTHS = {verb: strength for strength, verbs in _VERBS.items() for verb in verbs.split()}

_OBJECT_WORDS = """
    account address article attachment booking cache category comment customer data database draft entry entries event
    file folder group image invitation invite invoice item key link list member membership message newsletter note
    notification order page photo plugin post product profile project record reply request reservation row session
    subscription tag task thread ticket token topic user
    konto beitrag eintrag kommentar seite datei benutzer bestellung artikel nachricht bild abo
    compte commentaire fichier utilisateur commande abonnement element
    cuenta comentario entrada archivo usuario pedido pagina articulo suscripcion conta
    commento utente ordine articolo bericht reactie gebruiker bestelling wpis komentarz
"""
_OBJECTS = frozenset(word + suffix for word in _OBJECT_WORDS.split() for suffix in ("", "s"))
_FILLER_WORDS = """
    this these the my me all selected now permanently forever do ajax as read unread to from
    diesen diese dieses mein meine meinen alle jetzt endgultig ce cet cette le la les l mon ma se tout definitivement
    este esta el mi todo o minha questo questa il mio dit deze mijn alles ten
"""
_FILLERS = frozenset(_FILLER_WORDS.split())
# Phrases that mean one verb.
_PHRASES = {
    "opt out": "optout",
    "ta bort": "tabort",
    "darse de baja": "unsubscribe",
    "move to trash": "delete",
    "move to bin": "delete",
    "empty trash": "delete",
    "in den papierkorb": "delete",
    "mettre a la corbeille": "delete",
    "mover a la papelera": "delete",
    "mark as read": "markread",
    "mark all as read": "markread",
    "mark all read": "markread",
    "mark read": "markread",
    "mark as spam": "delete",
    "move up": "moveup",
    "move down": "movedown",
}
_PHRASE = re.compile(rf"\b(?:{'|'.join(_PHRASES)})\b")
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])")
_WORD = re.compile(r"[^\W_]+")
_MAX_TEXT_LENGTH = 200

_LOGOUT = (
    r"(?:log|sign) ?(?:me )?(?:out|off)|end ?session|abmelden|abmeldung|ausloggen|deconnexion|deconnecter|"
    r"cerrar ?sesion|terminar ?sessao|disconnetti|uitloggen|afmelden|wyloguj|odhlasit|logga ?ut|logg ?ut|log ?ud|"
    r"kirjaudu ulos|ロク ?アウト|退出登录|выити"
)
_LOGOUT_QUALIFIER = r"(?:do|user|users|account|customer|member|admin|auth|sso|saml|oidc|wp|ajax|special|se|sie|all)"
_LOGOUT_NAME = re.compile(
    rf"(?:{_LOGOUT_QUALIFIER} ?)*(?:{_LOGOUT})(?: ?{_LOGOUT_QUALIFIER})*"
    r"|(?:\w+ ){0,2}(?:logout|logoff|signout)(?: \w+)?"
)
_LOGOUT_LABEL = re.compile(rf"(?:se )?(?:{_LOGOUT})(?P<rest> .*)?")

_CART = (
    r"(?:shopping ?)?(?:cart|basket|bag|trolley|wish ?list|compare|warenkorb|merkzettel|panier|carrito|cesta|carrinho|"
    r"carrello|winkelwagen|winkelmand|koszyka|kosiku|varukorg(?:en)?|корзину)"
)
_CART_COMMAND = re.compile(
    rf"(?:ajax |wc |do )?(?:(?:add|remove|delete|clear|empty) ?(?:product |item )?(?:to|from|2)? ?(?:my )?{_CART}|"
    rf"{_CART} ?(?:add|remove|delete|clear|empty|change|update)(?: ?(?:item|product))?|"
    rf"{_CART} (?:hinzufue?gen|ajouter|agregar|anadir|adicionar|aggiungi|toevoegen|dodaj|leeren|vider|vaciar)|"
    rf"(?:in den|zum|auf den|ajouter au|(?:anadir|agregar) (?:al|a la)|adicionar ao|aggiungi al|toevoegen aan|in|"
    rf"(?:dodaj )?do|lagg i|в) {_CART}(?: legen| hinzufugen)?)"
)


class Command(NamedTuple):
    """The strongest verb of a name or label."""

    verb: str = ""
    strength: Strength = Strength.NONE
    has_object: bool = False  # "delete account"
    extra_word_count: int = 0  # words that are no verb, object or filler: 2 in "how to delete a post"


@lru_cache(maxsize=8192)
def normalize_words(text: str) -> str:
    """Return the words of `text` in lower case, without diacritics, separated by single spaces."""
    text = _CAMEL_CASE_BOUNDARY.sub(" ", text[:_MAX_TEXT_LENGTH]).casefold()
    if not text.isascii():
        text = "".join(char for char in unicodedata.normalize("NFKD", text) if not unicodedata.combining(char))
    return " ".join(_WORD.findall(text))


@lru_cache(maxsize=8192)
def parse_command(text: str) -> Command:
    phrase = _PHRASE.sub(lambda match: _PHRASES[match[0]], normalize_words(text))
    words = [part for word in phrase.split() for part in _split_compound(word)]
    verb = max(words, key=lambda word: _STRENGTHS.get(word, 0), default="")
    if verb not in _STRENGTHS:
        return Command()
    others = [word for word in words if word not in _STRENGTHS and word not in _FILLERS and not word.isdecimal()]
    object_count = sum(word in _OBJECTS for word in others)
    return Command(verb, _STRENGTHS[verb], object_count > 0, len(others) - object_count)


def is_object_name(text: str) -> bool:
    return normalize_words(text) in _OBJECTS


def is_logout_name(text: str) -> bool:
    """Return whether a path segment or parameter names a logout: `ssoLogout`, but not `project-sign-off`."""
    return _LOGOUT_NAME.fullmatch(normalize_words(text)) is not None


def is_logout_label(text: str, *, allow_suffix: bool) -> bool:
    """With `allow_suffix`, "Log out (ann)" matches too. "Sign off" never takes a suffix, as it also means approval."""
    words = normalize_words(text)
    match = _LOGOUT_LABEL.fullmatch(words)
    return match is not None and (not match["rest"] or (allow_suffix and not words.startswith("sign off")))


@lru_cache(maxsize=8192)
def is_cart_command(text: str) -> bool:
    return _CART_COMMAND.fullmatch(normalize_words(text)) is not None


def _split_compound(word: str) -> tuple[str, ...]:
    """Split `deletepost`, `postdelete` and `dodelete` into two words."""
    if 6 < len(word) < 24 and word not in _STRENGTHS:
        for index in range(2, len(word) - 2):
            head, tail = word[:index], word[index:]
            for verb, other in ((head, tail), (tail, head)):
                if _STRENGTHS.get(verb, 0) >= Strength.WEAK and (other in _OBJECTS or other in ("do", "all")):
                    return head, tail
    return (word,)
