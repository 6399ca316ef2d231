# What `__getattr__` gives, for editors and type checkers.
from nncli.errors import InputError as InputError
from nncli.results.library import backward as backward
from nncli.results.library import check as check
from nncli.results.library import explain as explain
from nncli.results.library import forward as forward
from nncli.results.library import load as load
from nncli.results.library import plot as plot
from nncli.results.library import predict as predict
from nncli.results.library import save as save
from nncli.results.library import shapes as shapes
from nncli.results.library import train as train

__version__: str
